import { write } from "./model.ts";

/** A project whose one test costs nothing, for tests of what surrounds a run. */
export const lamp = { "lamp.txt": "off\n", "pawl.toml": 'test = "grep -qx on lamp.txt"\n' };
export const lightLamp = write("lamp.txt", "on\n");
