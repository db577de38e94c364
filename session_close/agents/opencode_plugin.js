// Gives OpenCode 1 and 2 the resume, recall, guards and the session record, by running the hooks of session-close.
// `session-close install` wrote this file, and `session-close uninstall` removes it.

import { spawn } from "node:child_process"

const SETUP = {"program": ["session-close"], "recall": true}
const GUARDED_TOOLS = ["bash", "shell", "edit", "multiedit", "write", "patch", "apply_patch"]
const PROCESS_OPTIONS = {
  stdio: ["pipe", "pipe", "ignore"],
  timeout: 10_000,
  windowsHide: true,
  // Version 2 exits by ending its whole process group, just when the last record is being written.
  detached: process.platform !== "win32",
}

/** Our hooks for the sessions in one folder. They take Claude Code's payloads and give its replies. */
class Memory {
  resumes = new Map() // by session id
  subagents = new Set()
  unrecorded = new Set() // the sessions that have gone on since their last record
  recording = Promise.resolve()

  /** `canAsk` the person about a call. `show` puts a line on their screen, where a plugin can. */
  constructor(folder, { canAsk, show }) {
    this.folder = folder
    this.canAsk = canAsk
    this.show = show
  }

  noteSession(sessionID, parentID) {
    if (parentID) this.subagents.add(sessionID)
  }

  /** OpenCode builds its system prompt anew for each request. The same text each time keeps the provider's cache. */
  async resume(sessionID) {
    if (!this.resumes.has(sessionID)) this.resumes.set(sessionID, this.start(sessionID))
    if (!this.subagents.has(sessionID)) this.unrecorded.add(sessionID)
    return this.resumes.get(sessionID)
  }

  async start(sessionID) {
    const hook = this.subagents.has(sessionID) ? "subagent" : "start"
    const reply = await this.run(hook, sessionID, { can_show: Boolean(this.show) })
    if (reply.systemMessage) this.show?.(reply.systemMessage).catch(() => {})
    return reply.additionalContext
  }

  async forPrompt(sessionID, prompt) {
    const reply = await this.recall("prompt", sessionID, { prompt })
    return reply.additionalContext
  }

  async afterTool(sessionID, input, output) {
    const reply = await this.recall("tool", sessionID, { tool_input: input, tool_response: { output } })
    return reply.additionalContext
  }

  /** Refuse a call by throwing, which gives the model the reason. Returns the rule to ask the person about, if any. */
  async guard(sessionID, tool, input) {
    if (!GUARDED_TOOLS.includes(tool)) return
    const reply = await this.recall("tool", sessionID, { tool_input: input, can_ask: this.canAsk })
    if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    return reply.permissionDecisionReason
  }

  noteCompaction(sessionID) {
    return this.recall("compact", sessionID)
  }

  /** No event tells that a session is over, so its notes and its one record are taken after each turn. */
  record(sessionID) {
    if (this.unrecorded.delete(sessionID)) {
      this.recording = this.recording.then(() => this.run("end", sessionID))
    }
  }

  /** OpenCode can exit before it has told us that the last turn is over. */
  async finish() {
    for (const sessionID of this.unrecorded) this.record(sessionID)
    await this.recording
  }

  async recall(hook, sessionID, fields) {
    return SETUP.recall ? this.run(hook, sessionID, fields) : {}
  }

  /** Run a hook. Whatever goes wrong, the reply is only empty. */
  run(hook, sessionID, fields) {
    const [program, ...first] = SETUP.program
    const words = [...first, "hook", hook, "--agent", "opencode"]
    const printed = new Promise((resolve, reject) => {
      const child = spawn(program, words, PROCESS_OPTIONS)
      const chunks = []
      child.on("error", reject)
      child.on("close", () => resolve(Buffer.concat(chunks).toString()))
      child.stdout.on("data", (chunk) => chunks.push(chunk))
      child.stdin.on("error", reject)
      child.stdin.end(JSON.stringify({ session_id: sessionID, cwd: this.folder, ...fields }))
    })
    const flattened = (reply) => ({ ...reply, ...reply.hookSpecificOutput })
    return printed.then((text) => flattened(JSON.parse(text))).catch(() => ({}))
  }
}

function textOf(parts) {
  const texts = parts.filter((part) => part.type === "text" && !part.synthetic)
  return texts.map((part) => part.text).join("\n")
}

async function version1(context) {
  const show = async (message) => context.client.tui.showToast({ body: { message, variant: "info", duration: 15_000 } })
  const memory = new Memory(context.directory, { canAsk: false, show })
  return {
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = sessionID && (await memory.resume(sessionID))
      if (text) system.push(text)
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const text = await memory.forPrompt(sessionID, textOf(parts))
      if (!text) return
      // Parts are ordered by id. A synthetic one goes to the model and is not shown as the user's.
      const id = `${parts.at(-1).id}m`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    async "tool.execute.before"({ sessionID, tool }, { args }) {
      await memory.guard(sessionID, tool, args)
    },

    async "tool.execute.after"({ sessionID, args }, result) {
      if (typeof result?.output !== "string") return // the result of an MCP tool
      const text = await memory.afterTool(sessionID, args, result.output)
      if (text) result.output += `\n\n${text}`
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
    },

    async event({ event: { type, properties } }) {
      if (type === "session.created") memory.noteSession(properties.info.id, properties.info.parentID)
      if (type === "session.compacted") await memory.noteCompaction(properties.sessionID)
      if (type === "session.idle") memory.record(properties.sessionID)
    },

    dispose: () => memory.finish(),
  }
}

async function version2(context) {
  if (!context.session) return // version 1 calls this too
  const memory = new Memory(context.location.directory, { canAsk: true })
  const questions = new Map() // by call id. Only a call's permission check can ask, and that does not get its input.

  await context.session.hook("context", async ({ sessionID, system }) => {
    const text = await memory.resume(sessionID)
    if (text) system.push({ type: "text", text })
  })

  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    const text = await memory.forPrompt(sessionID, prompt.text)
    if (text) await context.session.synthetic({ sessionID, text, resume: false })
  })

  await context.tool.hook("execute.before", async ({ sessionID, id, tool, input }) => {
    const question = await memory.guard(sessionID, tool, input)
    if (question) questions.set(id, question)
  })

  await context.permission.hook("evaluate", async (request) => {
    if (!["shell", "edit"].includes(request.action) || request.effect === "deny") return
    const question = questions.get(request.source?.id)
    if (question) Object.assign(request, { effect: "ask", message: question })
  })

  await context.tool.hook("execute.after", async ({ sessionID, id, input, result }) => {
    questions.delete(id)
    if (!result?.content) return
    const parts = Array.isArray(result.content) ? result.content : [{ type: "text", text: result.content }]
    const text = await memory.afterTool(sessionID, input, textOf(parts))
    if (text) result.content = [...parts, { type: "text", text }]
  })

  const stop = new AbortController()
  listen(context.event.subscribe({ signal: stop.signal }), memory).catch(() => {})
  return async () => {
    stop.abort()
    await memory.finish()
  }
}

async function listen(events, memory) {
  for await (const { type, data } of events) {
    if (type === "session.created") memory.noteSession(data.sessionID, data.parentID)
    if (type === "session.compaction.ended") await memory.noteCompaction(data.sessionID)
    if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) memory.record(data.sessionID)
  }
}

export default { id: "session-close", server: version1, setup: version2 }
