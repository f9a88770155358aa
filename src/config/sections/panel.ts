export const panelSettings = {};
export const panelLaneSettings = {};
