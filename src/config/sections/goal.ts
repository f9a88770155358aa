export const goalSettings = {};
