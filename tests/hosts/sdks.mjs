// Has a maker's own SDK play two turns against a fake: a call with reasoning, and the answer to its
// result. The `stream` helpers throw at events that are out of order. Prints what the SDK has made of them.

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const schema = { type: "object", properties: { text: { type: "string" } } };

async function anthropic() {
  const messages = [{ role: "user", content: "Go" }];
  const ask = () =>
    new Anthropic().messages
      .stream({
        model: "claude-opus-5-6",
        max_tokens: 4096,
        thinking: { type: "adaptive" },
        tools: [{ name: "Echo", input_schema: schema }],
        messages,
      })
      .finalMessage();
  const first = await ask();
  const call = first.content.find((block) => block.type === "tool_use");
  messages.push({ role: "assistant", content: first.content });
  messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: "ran" }] });
  const last = await ask();
  return [first.content[0].thinking, call.input, last.content.at(-1).text, last.usage.output_tokens];
}

async function openai() {
  const input = [{ role: "user", content: "Go" }];
  const ask = () =>
    new OpenAI().responses
      .stream({
        model: "gpt-6.2-sol",
        store: false,
        reasoning: { effort: "low", summary: "auto" },
        include: ["reasoning.encrypted_content"],
        tools: [{ type: "function", name: "Echo", parameters: schema, strict: false }],
        input,
      })
      .finalResponse();
  const first = await ask();
  const call = first.output.find((item) => item.type === "function_call");
  input.push(...first.output, { type: "function_call_output", call_id: call.call_id, output: "ran" });
  const last = await ask();
  const text = last.output.at(-1).content[0].text;
  return [first.output[0].summary[0].text, JSON.parse(call.arguments), text, last.usage.output_tokens];
}

console.log(JSON.stringify(await (process.env.ANTHROPIC_API_KEY ? anthropic() : openai())));
