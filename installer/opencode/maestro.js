// Installed by maestro-install, which overwrites this file. It relays between OpenCode and Maestro's
// executables, which hold every rule.

import { spawn, spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** @import { Plugin, PluginInput } from "@opencode-ai/plugin" */
/** @import { Event, Part, UserMessage } from "@opencode-ai/sdk" */

const BIN_DIR = "@MAESTRO_BIN_DIR@";
const GATE = join(BIN_DIR, "stop-validator");
const GATE_ARGS = ["--host", "opencode", "--deadline", "3500"];
/** A little more than the gate's own deadline. */
const STOP_TIMEOUT_MS = 3_600_000;
/** How long a prompt and OpenCode's exit may wait for the gate. */
const PATIENCE_MS = 30_000;

/**
 * @typedef {object} Answer
 * @property {string} [decision]
 * @property {string} [reason]
 * @property {string} [systemMessage]
 * @property {"info"} [tone]
 * @property {{additionalContext?: string}} [hookSpecificOutput]
 */

/** @returns {"run" | "tui" | "server"} */
function findMode() {
  const [, script = "", ...args] = process.argv;
  const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  if (script.endsWith("worker.js") || flags.some((flag) => ["-i", "--interactive", "--mini"].includes(flag)))
    return "tui";
  return flags.includes("run") ? "run" : "server";
}

/**
 * @param {string | null} output
 * @returns {Answer}
 */
function parseAnswer(output) {
  try {
    return JSON.parse(output || "{}");
  } catch {
    return {};
  }
}

/** The gate's evidence: what one session has done, in a file that is written as it happens. */
class Transcript {
  /** @type {Map<string, string>} The role of each message. */
  #roles = new Map();
  /** @type {Set<string>} A part is announced at each change, and written once for each state. */
  #written = new Set();

  /** @param {{id: string, directory: string, parentID?: string, time: {created: number}}} info */
  constructor({ id, directory, parentID, time }) {
    const dataDir = (process.env.MAESTRO_DATA_DIR || "~/.maestro").replace(/^~(?=$|\/)/, () => homedir());
    this.dir = resolve(dataDir, "gate", "transcripts");
    /** @type {string | null} Null once a line is missing, since the rest would then mislead. */
    this.path = join(this.dir, `${encodeURIComponent(id)}.jsonl`);
    this.write({ type: "opencode.session", schema: 1, time: time.created, id, directory, parent: parentID });
  }

  /** @param {object} row */
  write(row) {
    if (!this.path) return;
    try {
      mkdirSync(this.dir, { recursive: true, mode: 0o700 });
      appendFileSync(this.path, `${JSON.stringify({ time: Date.now(), ...row })}\n`, { mode: 0o600 });
    } catch {
      this.path = null;
    }
  }

  /** @param {{id: string, role: string, summary?: unknown}} message */
  addMessage({ id, role, summary }) {
    this.#roles.set(id, summary === true ? "summary" : role);
  }

  /**
   * Returns the role of its message, if the part is news.
   * @param {Part} part
   */
  addPart(part) {
    const role = this.#roles.get(part.messageID);
    const kept = role && essenceOf(part, role);
    const key = `${part.id} ${part.type === "tool" ? part.state.status : ""}`;
    if (!kept || this.#written.has(key)) return undefined;
    this.#written.add(key);
    this.write({ type: "opencode.part", role, part: kept });
    return role;
  }
}

/**
 * What the gate needs of a part, which is none of a tool's output. Nothing, of one that is not whole.
 * @param {Part} part
 * @param {string} role
 */
function essenceOf(part, role) {
  const { type } = part;
  if (type === "step-finish") return { type, reason: part.reason, tokens: part.tokens };
  if (type === "compaction") return { type };
  if (type === "text" && (role === "user" || part.time?.end)) {
    // What OpenCode adds to a prompt may be a whole file.
    return { type, text: part.synthetic ? part.text.slice(0, 200) : part.text, synthetic: part.synthetic };
  }
  if (type !== "tool" || part.state.status === "pending") return undefined;
  const { status, input, time, metadata = {} } = part.state;
  const { exit, sessionId, background } = metadata;
  const state = { status, input, time, metadata: { exit, sessionId, background } };
  return { type, tool: part.tool, callID: part.callID, state };
}

/** One session, from its first prompt in this process. */
class Session {
  /** @type {UserMessage | undefined} The latest that a person or a caller gave. */
  prompt;
  isBusy = false;
  /** Whether the gate has sent the agent back since that prompt. */
  wasSentBack = false;
  /** Whether it has done so, and the model has not been asked since. */
  isBlockPending = false;
  /** Whether the model's latest step ended the turn, and the gate has yet to hear of it. */
  hasStopped = false;
  step = { hasCalls: false, texts: /** @type {string[]} */ ([]) };
  /** A check that runs while the session is idle, and how to end it. */
  check = { done: Promise.resolve(), cancel: new AbortController() };

  /**
   * @param {PluginInput["client"]} client
   * @param {ConstructorParameters<typeof Transcript>[0]} info
   */
  constructor(client, info) {
    this.client = client;
    this.info = info;
    this.mode = findMode();
    this.isSubagent = Boolean(info.parentID);
    this.transcript = new Transcript(info);
  }

  /** @param {object} event */
  payload(event) {
    const { id, directory } = this.info;
    return JSON.stringify({
      ...event,
      session_id: id,
      transcript_path: this.transcript.path,
      cwd: directory,
      mode: this.mode,
    });
  }

  /**
   * Gives the gate an event, and resolves to its answer. It never rejects.
   * @param {object} event
   * @param {AbortSignal} signal
   * @returns {Promise<Answer>}
   */
  ask(event, signal = AbortSignal.timeout(PATIENCE_MS)) {
    return new Promise((resolve) => {
      const child = spawn(GATE, GATE_ARGS, { signal, stdio: ["pipe", "pipe", "ignore"] });
      let output = "";
      child.stdout.setEncoding("utf8").on("data", (text) => {
        output += text;
      });
      child.on("close", () => resolve(signal.aborted ? {} : parseAnswer(output)));
      // After an abort it gets a moment to save the session's record.
      child.on("error", () => setTimeout(resolve, signal.aborted ? 2000 : 0, {}));
      child.stdin.on("error", () => {}).end(this.payload(event));
    });
  }

  /**
   * Shows the person the gate's message. Without a screen it goes to stderr.
   * @param {Answer} answer
   */
  tell({ systemMessage: message, tone }) {
    if (!message) return;
    if (this.mode !== "tui") return console.error(message);
    this.client.tui.showToast({ body: { message, variant: tone ?? "warning", duration: 10_000 } }).catch(() => {});
  }

  /**
   * @param {UserMessage} message
   * @param {Part[]} parts The briefing for the model is added to them.
   */
  async announce(message, parts) {
    this.check.cancel.abort();
    await this.check.done;
    if (!this.prompt) this.tell(await this.ask({ hook_event_name: "SessionStart" }));
    this.prompt = message;
    this.wasSentBack = false;
    this.hasStopped = false;
    const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : []));
    const answer = await this.ask({
      hook_event_name: "UserPromptSubmit",
      prompt: typed.join("\n"),
      is_mid_turn: this.isBusy,
    });
    this.tell(answer);
    const text = answer.hookSpecificOutput?.additionalContext;
    const last = parts.at(-1);
    if (!text || !last) return;
    // Parts are ordered by their ids.
    parts.push({
      id: `${last.id}m`,
      sessionID: last.sessionID,
      messageID: last.messageID,
      type: "text",
      text,
      synthetic: true,
    });
  }

  /** @param {Part} part */
  follow(part) {
    if (part.type === "step-start") {
      this.step = { hasCalls: false, texts: [] };
      this.isBlockPending = false;
      this.hasStopped = false;
    }
    if (this.transcript.addPart(part) !== "assistant") return;
    if (part.type === "tool") this.step.hasCalls = true;
    if (part.type === "text") this.step.texts.push(part.text);
    if (part.type !== "step-finish" || part.reason !== "stop" || this.step.hasCalls || !this.prompt) return;
    if (this.mode === "run") this.stopBeforeExit();
    else this.hasStopped = true;
  }

  stopEvent() {
    return {
      hook_event_name: "Stop",
      stop_hook_active: this.wasSentBack,
      last_assistant_message: this.step.texts.join("\n"),
      permission_mode: this.prompt?.agent === "plan" ? "plan" : undefined,
    };
  }

  /**
   * `opencode run` exits once its loop finds no new message, and waits for no event's handler. So
   * this holds up the whole process, and nothing may be awaited before the reason is stored.
   */
  stopBeforeExit() {
    const input = this.payload(this.stopEvent());
    const { stdout } = spawnSync(GATE, GATE_ARGS, { input, encoding: "utf8", timeout: STOP_TIMEOUT_MS });
    this.obey(parseAnswer(stdout));
  }

  stopWhileIdle() {
    if (!this.hasStopped) return;
    this.hasStopped = false;
    const cancel = new AbortController();
    this.check = { cancel, done: this.ask(this.stopEvent(), cancel.signal).then((answer) => this.obey(answer)) };
  }

  /** @param {Answer} answer */
  obey(answer) {
    if (answer.decision === "block" && answer.reason && this.prompt) {
      this.wasSentBack = true;
      this.isBlockPending = true;
      // Without these, a session that may only read would go on as the agent that may edit.
      const { agent, model, system } = this.prompt;
      const parts = [{ type: /** @type {const} */ ("text"), text: answer.reason, synthetic: true }];
      const variant = Object(model).variant;
      const body = { agent, model, variant, system, parts, noReply: this.mode === "run" };
      // If it fails, the block stays pending, and the session's end says so.
      this.client.session.prompt({ path: { id: this.info.id }, body }).catch(() => {});
    }
    this.tell(answer);
  }

  async end() {
    this.check.cancel.abort();
    await this.check.done;
    if (!this.prompt) return;
    const is_block_lost = this.isBlockPending && this.mode === "run";
    this.tell(await this.ask({ hook_event_name: "SessionEnd", is_block_lost }));
  }
}

/**
 * @param {Map<string, Session>} sessions
 * @param {Event} event
 */
function route(sessions, event) {
  if (event.type === "message.updated") {
    sessions.get(event.properties.info.sessionID)?.transcript.addMessage(event.properties.info);
  } else if (event.type === "message.part.updated") {
    sessions.get(event.properties.part.sessionID)?.follow(event.properties.part);
  } else if (event.type === "session.error") {
    const session = sessions.get(event.properties.sessionID ?? "");
    if (!session) return;
    const { name, data } = Object(event.properties.error);
    const error = { name, data: { message: data?.message, statusCode: data?.statusCode } };
    session.transcript.write({ type: "opencode.error", error });
    session.hasStopped = false;
    session.isBlockPending = false;
  } else if (event.type === "session.status") {
    const session = sessions.get(event.properties.sessionID);
    if (!session) return;
    session.isBusy = event.properties.status.type !== "idle";
    if (!session.isBusy) session.stopWhileIdle();
  }
}

/** @type {Plugin} */
export const Maestro = async ({ client }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();
  return {
    "chat.message": async (_input, { message, parts }) => {
      // The gate's own reason begins no task, and must not be held up on its way.
      if (parts.every((part) => part.type === "text" && part.synthetic)) return;
      try {
        const id = message.sessionID;
        if (!sessions.has(id)) {
          const { data } = await client.session.get({ path: { id }, throwOnError: true });
          sessions.set(id, sessions.get(id) ?? new Session(client, data));
        }
        const session = sessions.get(id);
        if (session && !session.isSubagent) await session.announce(message, parts);
      } catch (error) {
        // OpenCode would drop the prompt.
        console.error(`Maestro could not follow this session: ${error}`);
      }
    },
    // `maestro exec` answers for this agent, and not for another that its shell starts.
    "shell.env": async (_input, { env }) => {
      if (process.env.MAESTRO_SUPERVISED) env.MAESTRO_SUPERVISED = "";
    },
    event: async ({ event }) => route(sessions, event),
    dispose: async () => {
      await Promise.all([...sessions.values()].map((session) => session.end()));
      sessions.clear();
    },
  };
};
