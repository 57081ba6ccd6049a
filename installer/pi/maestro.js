// Installed by maestro-install, which overwrites this file. It relays between Pi and Maestro's
// executables, which hold every rule.

import { spawn } from "node:child_process";
import { join } from "node:path";

/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */

const BIN_DIR = "@MAESTRO_BIN_DIR@";
const GATE_DEADLINE_S = 3500;
/** How long Pi's start and exit may wait for an executable. */
const PATIENCE_MS = 30_000;

/**
 * Gives an executable one JSON value and resolves to the one that it prints, if any. An abort
 * sends it SIGTERM and lets go of it, so that it cannot keep Pi alive.
 * @param {string[]} argv
 * @param {unknown} input
 * @param {{cwd?: string, signal?: AbortSignal}} options
 * @returns {Promise<any>}
 */
function relay([program, ...args], input, options) {
  return new Promise((resolve) => {
    const child = spawn(join(BIN_DIR, program), args, { ...options, stdio: ["pipe", "pipe", "ignore"] });
    let output = "";
    child.on("error", () => {
      child.stdout.destroy();
      child.unref();
      resolve("");
    });
    child.on("close", () => resolve(output));
    child.stdout.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  })
    .then(JSON.parse)
    .catch(() => undefined);
}

/**
 * Shows the person a message. Without a screen it goes to stderr, since stdout is the reply.
 * @param {ExtensionContext} ctx
 * @param {string} message
 */
function tell(ctx, message) {
  if (ctx.hasUI) ctx.ui.notify(message, "warning");
  else console.error(message);
}

/** @param {ExtensionAPI} pi */
function stopGate(pi) {
  let sentBack = false;

  /**
   * @param {ExtensionContext} ctx
   * @param {object} event
   * @param {AbortSignal | undefined} signal
   */
  async function report(ctx, event, signal) {
    const payload = {
      ...event,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile() ?? null,
      cwd: ctx.cwd,
      mode: ctx.mode,
      stop_hook_active: sentBack,
    };
    const argv = ["stop-validator", "--host", "pi", "--deadline", `${GATE_DEADLINE_S}`];
    const answer = await relay(argv, payload, { signal });
    if (answer?.systemMessage) tell(ctx, answer.systemMessage);
    return answer;
  }

  pi.on("session_start", async ({ reason }, ctx) => {
    await report(ctx, { hook_event_name: "SessionStart", source: reason }, AbortSignal.timeout(PATIENCE_MS));
  });
  pi.on("before_agent_start", () => {
    sentBack = false;
  });
  // Of the events that can continue a run, only this one can be aborted.
  pi.on("turn_end", async (turn, ctx) => {
    const replied = turn.message.role === "assistant" && turn.message.stopReason === "stop";
    if (!replied || turn.toolResults.length || turn.continue || turn.context.pendingMessages.length) return;
    const { signal } = ctx;
    const answer = await report(ctx, { hook_event_name: "Stop" }, signal);
    if (answer?.decision !== "block" || signal?.aborted) return;
    sentBack = true;
    const reason = { customType: "maestro.stop-gate", content: answer.reason, display: true };
    return { entries: [...turn.entries, { type: "custom_message", ...reason }], continue: true };
  });
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (reason !== "reload") await report(ctx, { hook_event_name: "SessionEnd" }, AbortSignal.timeout(PATIENCE_MS));
  });
}

/** @param {ExtensionAPI} pi */
export default async function maestro(pi) {
  try {
    stopGate(pi);
  } catch (error) {
    // Pi exits when an extension throws here.
    console.error(`Maestro's extension did not load: ${error}`);
  }
}
