export type { ConversationOptions } from "./conversation.ts";
