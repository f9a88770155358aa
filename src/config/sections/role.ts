export const roleSettings = {};
