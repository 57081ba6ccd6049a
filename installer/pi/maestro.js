// Installed by maestro-install, which overwrites this file. It relays between Pi and Maestro's
// executables, which hold every rule.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** @import { BoundaryContextPreview, ExtensionAPI, ExtensionContext, InputEvent } from "@earendil-works/pi-coding-agent" */

/** @type {string | null} Null in the copy that a project shares, which looks for the executables. */
const BIN_DIR = "@MAESTRO_BIN_DIR@";
const binDir = BIN_DIR ?? search();
const HOW_TO_INSTALL = "Maestro is not installed, so its hooks do nothing. To install it, run: npx maestro-hooks";
const GATE = ["stop-validator", "--host", "pi", "--deadline", "3500"];
const WAITER = ["stop-validator", "--wait", "--host", "pi", "--deadline", "87000"];
const STOP_GATE = "maestro.stop-gate";
/** How long Pi's start and exit may wait for an executable. */
const PATIENCE_MS = 30_000;
/** How long an executable gets, after an abort, to stop its children and say so. */
const GRACE_MS = 12_000;

/** @returns {string} The folder of the executables on this machine, or "" if it has none. */
function search() {
  const dirs = [...(process.env.PATH ?? "").split(delimiter), join(homedir(), ".local/bin")];
  return dirs.find((dir) => isAbsolute(dir) && existsSync(join(dir, "stop-validator"))) ?? "";
}

/** @returns {boolean} Whether the person has a copy of their own, which Pi loads beside a project's. */
function hasOwnCopy() {
  const dir = process.env.PI_CODING_AGENT_DIR || "~/.pi/agent";
  return existsSync(join(dir.replace(/^~(?=\/|$)/, homedir), "extensions/maestro.js"));
}

/**
 * Starts an executable. An abort sends it SIGTERM, and lets go of it if it lingers, so that it
 * cannot keep Pi alive. `closed` never rejects.
 * @param {string[]} argv
 * @param {{cwd?: string, signal?: AbortSignal}} options
 */
function start([program, ...args], { cwd, signal }) {
  const child = spawn(join(binDir, program), args, { cwd, signal, stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => {});
  const closed = new Promise((resolve) => {
    const letGo = () => {
      child.stdout.destroy();
      child.kill("SIGKILL");
      resolve(undefined);
    };
    child.on("error", () => setTimeout(letGo, GRACE_MS).unref()).on("close", resolve);
  });
  return { child, closed };
}

/**
 * Gives an executable one JSON value, and resolves to the one that it prints, if any.
 * @param {string[]} argv
 * @param {unknown} input
 * @param {{cwd?: string, signal?: AbortSignal}} options
 * @returns {Promise<any>}
 */
async function relay(argv, input, options) {
  try {
    options.signal?.throwIfAborted();
    const { child, closed } = start(argv, options);
    child.stdin.end(JSON.stringify(input));
    const [output] = await Promise.all([text(child.stdout), closed]);
    return JSON.parse(output);
  } catch {
    return undefined;
  }
}

/**
 * Shows the person a message. Without a screen it goes to stderr, since stdout is the reply.
 * @param {ExtensionContext} ctx
 * @param {string} message
 * @param {"info" | "warning"} tone
 */
function tell(ctx, message, tone = "warning") {
  if (ctx.hasUI) ctx.ui.notify(message, tone);
  else console.error(message);
}

/**
 * Gives `stop-validator` an event of this session, and resolves to its answer.
 * @param {string[]} argv
 * @param {ExtensionContext} ctx
 * @param {object} event
 * @param {AbortSignal | undefined} signal
 */
function ask(argv, ctx, event, signal) {
  const payload = {
    ...event,
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile() ?? null,
    cwd: ctx.cwd,
    mode: ctx.mode,
    pid: process.pid,
  };
  return relay(argv, payload, { signal });
}

/**
 * The same for the gate, whose message for the person is shown.
 * @param {ExtensionContext} ctx
 * @param {object} event
 * @param {AbortSignal | undefined} signal
 */
async function report(ctx, event, signal) {
  const answer = await ask(GATE, ctx, event, signal);
  if (answer?.systemMessage && !signal?.aborted) tell(ctx, answer.systemMessage, answer.tone);
  if (answer?.terminalSequence && ctx.mode === "tui") process.stdout.write(answer.terminalSequence);
  return answer;
}

/**
 * Tells the gate of a prompt, and resolves to its briefing for the model, if it has one.
 * @param {ExtensionContext} ctx
 * @param {InputEvent} input
 */
async function announce(ctx, { text, source, streamingBehavior }) {
  const event = {
    hook_event_name: "UserPromptSubmit",
    prompt: text,
    source,
    is_mid_turn: streamingBehavior === "steer",
  };
  const answer = await report(ctx, event, AbortSignal.timeout(PATIENCE_MS));
  const content = answer?.hookSpecificOutput?.additionalContext;
  return content ? { customType: "maestro.briefing", content, display: false } : undefined;
}

/** @typedef {BoundaryContextPreview["pendingMessages"][number]} Message */

/**
 * Announces each prompt when it is delivered, since the person can take back one that is queued.
 * @param {ExtensionAPI} pi
 * @returns {(message: Message) => boolean} Whether a pending message is the person's next task.
 */
function prompts(pi) {
  /** @type {InputEvent[]} */
  let queued = [];
  /** @type {Awaited<ReturnType<typeof announce>>} For a prompt that came from the queue. */
  let lateBriefing;

  /** @param {Message} message */
  function queuedAs(message) {
    if (message.role !== "user" || typeof message.content === "string") return undefined;
    const [first] = message.content;
    return queued.find((input) => first?.type === "text" && input.text === first.text);
  }

  pi.on("input", async (input, ctx) => {
    if (!ctx.hasUI) return;
    if (input.streamingBehavior) {
      // The newest comes first, since it may be an earlier one that was taken back and sent again.
      queued.unshift(input);
      return;
    }
    queued = [];
    lateBriefing = undefined;
    const briefing = await announce(ctx, input);
    if (briefing) pi.sendMessage(briefing, { deliverAs: "nextTurn" });
  });
  pi.on("message_end", async ({ message }, ctx) => {
    const input = queuedAs(message);
    if (!input) return;
    queued = queued.filter((other) => other !== input);
    lateBriefing = await announce(ctx, input);
  });
  // Sent as a message, a late briefing would cost a turn of its own. So it joins the next results.
  pi.on("turn_end", (turn) => {
    const briefing = lateBriefing;
    lateBriefing = undefined;
    if (!briefing || !turn.toolResults.length) return;
    return { entries: [...turn.entries, { type: "custom_message", ...briefing }] };
  });

  return (message) => {
    const input = queuedAs(message);
    return input?.streamingBehavior === "followUp" && input.source !== "extension";
  };
}

/** @param {ExtensionAPI} pi */
function stopGate(pi) {
  const isNextTask = prompts(pi);
  let sentBack = false;

  pi.on("session_start", async ({ reason }, ctx) => {
    await report(ctx, { hook_event_name: "SessionStart", source: reason }, AbortSignal.timeout(PATIENCE_MS));
  });
  pi.on("before_agent_start", () => {
    sentBack = false;
  });
  // Of the events that can continue a run, only this one can be aborted.
  pi.on("turn_end", async (turn, ctx) => {
    const { message } = turn;
    if (message.role !== "assistant" || message.stopReason !== "stop" || turn.toolResults.length) return;
    if (turn.continue || !turn.context.pendingMessages.every(isNextTask)) return;
    const { signal } = ctx;
    const texts = message.content.flatMap((block) => (block.type === "text" && block.text ? [block.text] : []));
    const stop = { hook_event_name: "Stop", stop_hook_active: sentBack, last_assistant_message: texts.join("\n") };
    const answer = await report(ctx, stop, signal);
    if (answer?.decision !== "block" || signal?.aborted) return;
    sentBack = true;
    const reason = { customType: STOP_GATE, content: answer.reason, display: !answer.systemMessage };
    return { entries: [...turn.entries, { type: "custom_message", ...reason }], continue: true };
  });
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (reason !== "reload") await report(ctx, { hook_event_name: "SessionEnd" }, AbortSignal.timeout(PATIENCE_MS));
  });
}

/**
 * Keeps a waiter running while the terminal is idle, and starts a turn with what it brings.
 * @param {ExtensionAPI} pi
 */
function waking(pi) {
  const HANDOVER = { hook_event_name: "UserPromptSubmit", source: "maestro" };
  let idle = new AbortController();
  /** @type {object | undefined} How the last turn ended, if that calls for a waiter. */
  let ending;
  /** @type {string | undefined} */
  let retryAfter;

  /**
   * @param {ExtensionContext} ctx
   * @param {object} event
   * @param {AbortSignal} signal
   */
  async function wait(ctx, event, signal) {
    const isIdle = () => !signal.aborted && ctx.isIdle();
    let news = await ask(WAITER, ctx, event, signal);
    while (news?.wake && isIdle()) {
      const answer = await ask(GATE, ctx, HANDOVER, AbortSignal.timeout(PATIENCE_MS));
      if (!answer || !isIdle()) return;
      if (answer.decision !== "block") {
        tell(ctx, answer.systemMessage, "info");
        const reason = { customType: STOP_GATE, content: news.wake, display: false };
        return pi.sendMessage(reason, { deliverAs: "followUp", triggerTurn: true });
      }
      tell(ctx, answer.reason, "info");
      news = await ask(WAITER, ctx, HANDOVER, signal);
    }
  }

  /**
   * @param {ExtensionContext} ctx
   * @param {object} event
   */
  function replaceWaiter(ctx, event) {
    idle.abort();
    idle = new AbortController();
    // Pi's objects throw once their session is over, and then there is nobody to wake.
    if (ctx.hasUI) wait(ctx, event, idle.signal).catch(() => {});
  }

  pi.on("after_provider_response", ({ headers }) => {
    retryAfter = headers["retry-after"];
  });
  pi.on("turn_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const failure = { hook_event_name: "StopFailure", last_assistant_message: message.errorMessage };
    if (message.stopReason === "stop") ending = { hook_event_name: "Stop" };
    else if (message.stopReason === "error") ending = { ...failure, retry_after: retryAfter };
    else ending = undefined;
  });
  pi.on("agent_settled", ({ aborted }, ctx) => {
    if (ending && !aborted) replaceWaiter(ctx, ending);
  });
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason === "reload") replaceWaiter(ctx, HANDOVER);
  });
  pi.on("input", () => idle.abort());
  pi.on("agent_start", () => {
    ending = undefined;
    idle.abort();
  });
  pi.on("session_shutdown", () => idle.abort());
}

/**
 * Passes on the notices of async asks. Each line is an offer, and is answered `idle` or `busy`.
 * @param {ExtensionAPI} pi
 */
function notices(pi) {
  const session = new AbortController();
  let needsNotifier = true;

  /** @param {ExtensionContext} ctx */
  async function relayOffers(ctx) {
    // A headless run is never idle, so what is due joins its prompt.
    const argv = ["mpo-extension", "pi", "notices", ...(ctx.hasUI ? [] : ["--once"])];
    const signal = ctx.hasUI ? session.signal : AbortSignal.timeout(PATIENCE_MS);
    const deliverAs = ctx.hasUI ? "followUp" : "nextTurn";
    const { child, closed } = start(argv, { signal });
    try {
      for await (const line of createInterface(child.stdout)) {
        const { message, warning } = JSON.parse(line);
        const isIdle = ctx.isIdle();
        if (warning) tell(ctx, warning);
        if (message && isIdle) pi.sendMessage(message, { deliverAs, triggerTurn: true });
        child.stdin.write(isIdle ? "idle\n" : "busy\n");
      }
    } finally {
      child.stdin.end();
    }
    await closed;
    needsNotifier = child.exitCode !== 0;
  }

  /**
   * @param {unknown} _event
   * @param {ExtensionContext} ctx
   */
  async function watch(_event, ctx) {
    if (!needsNotifier) return;
    needsNotifier = false;
    const ended = relayOffers(ctx).catch(() => {
      needsNotifier = true;
    });
    if (!ctx.hasUI) await ended;
  }

  // This follows every extension's session_start, so a notice does not overtake Pi's first prompt.
  pi.on("resources_discover", watch);
  // A notifier that has died, or whose notice Pi refused, is replaced.
  pi.on("agent_settled", watch);
  pi.on("session_shutdown", () => session.abort());
}

/**
 * Registers what `mpo-extension` describes, which outside Maestri is nothing.
 * @param {ExtensionAPI} pi
 */
async function maestri(pi) {
  const offer = await relay(["mpo-extension", "pi", "describe"], null, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!offer) return;

  for (const tool of offer.tools) {
    pi.registerTool({
      ...tool,
      async execute(_id, args, signal, _onUpdate, { cwd }) {
        const result = await relay(["mpo-extension", "pi", "call", tool.name], args, { cwd, signal });
        const lost = "mpo-extension gave no answer. The outcome is unknown: inspect, and do not repeat the call.";
        return result ?? { content: [{ type: "text", text: lost }], details: {}, isError: true };
      },
    });
  }

  /** @type {unknown[]} Messages that wait for the next turn are not in the session yet. */
  const sent = [];
  pi.registerCommand(offer.command.name, {
    description: offer.command.description,
    async handler(task, ctx) {
      const saved = ctx.sessionManager.getBranch().flatMap((e) => (e.type === "custom_message" ? [e.details] : []));
      const earlier = [...saved, ...sent].map((details) => Object(details).digest);
      const answer = await relay(["mpo-extension", "pi", "operator"], { task, earlier }, {});
      if (!answer?.message) return tell(ctx, answer?.warning ?? "mpo-extension gave no answer: run maestro doctor.");
      sent.push(answer.message.details);
      pi.sendMessage(answer.message, answer.options);
      if (!ctx.hasUI) await ctx.waitForIdle();
    },
  });

  notices(pi);
}

/** @param {ExtensionAPI} pi */
export default async function maestro(pi) {
  try {
    if (BIN_DIR === null && hasOwnCopy()) return;
    if (BIN_DIR === null && !binDir) {
      pi.on("session_start", (_event, ctx) => tell(ctx, HOW_TO_INSTALL, "info"));
      return;
    }
    // A waiter must be gone before the gate hears of a prompt.
    waking(pi);
    stopGate(pi);
    await maestri(pi);
  } catch (error) {
    // Pi exits when an extension throws here.
    console.error(`Maestro's extension did not load: ${error}`);
  }
}
