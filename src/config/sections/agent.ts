export const agentSettings = {};
export const agentLaneSettings = {};
