// Soneca's plugin for OpenCode. `soneca init` writes this file and `soneca uninstall` removes it.
import { execFile } from "node:child_process"

const [PROGRAM, ...ARGUMENTS] = ["soneca", "hook", "opencode"]
const TOOLS = new Set(["read", "edit", "write", "multiedit", "patch", "apply_patch", "bash"])
const KEPT_OUTPUT = 4000 // Characters at each end of a failure's output.

// An error thrown by a plugin fails the person's prompt.
const quietly = (work) => async (...given) => {
  try {
    await work(...given)
  } catch {}
}

const ends = (text = "") =>
  text.length > 2 * KEPT_OUTPUT ? `${text.slice(0, KEPT_OUTPUT)}\n${text.slice(-KEPT_OUTPUT)}` : text

// Speech, and tool calls in brief: the contents of files are of no use to the memory.
const trimmed = ({ info, parts }) => ({
  info: { ...info, system: undefined, summary: info.summary === true },
  parts: parts.flatMap((part) => {
    if (part.type === "text") return part.synthetic ? [] : [part]
    if (part.type !== "tool") return []
    const { status, input, error, output, metadata } = part.state
    const { content, oldString, newString, ...asked } = input ?? {}
    const exit = metadata?.exit
    return [{ ...part, state: { status, input: asked, error, output: exit ? ends(output) : "", metadata: { exit } } }]
  }),
})

export const Soneca = async ({ client, directory }) => {
  const sessions = new Map()
  let handovers = Promise.resolve()

  const ask = (event, sessionID, more) =>
    new Promise((done) => {
      const options = { timeout: 5000, windowsHide: true }
      const child = execFile(PROGRAM, ARGUMENTS, options, (error, out) => done(error ? "" : out))
      const payload = { hook_event_name: event, session_id: sessionID, cwd: directory, ...more }
      child.stdin.on("error", () => {}).end(JSON.stringify(payload))
    })
      .then((out) => {
        const { context = "", notice } = out ? JSON.parse(out) : {}
        if (notice) quietly(() => client.tui.showToast({ body: { message: notice, variant: "info" } }))()
        return context
      })
      .catch(() => "")

  const sessionOf = (id) => {
    if (!sessions.has(id)) {
      const info = client.session.get({ path: { id } }).then((found) => found.data ?? {}, () => ({}))
      sessions.set(id, { info, brief: ask("start", id, { source: "startup" }), handed: new Set() })
    }
    return sessions.get(id)
  }

  const handOver = async (event, id, more) => {
    const session = sessionOf(id)
    const { data = [] } = await client.session.messages({ path: { id } })
    const fresh = data.filter(({ info }) => !session.handed.has(info.id))
    for (const { info } of fresh) if (info.role === "user" || info.time?.completed) session.handed.add(info.id)
    return ask(event, id, { info: await session.info, messages: fresh.map(trimmed), ...more })
  }

  return {
    "chat.message": quietly(async ({ sessionID }, { message, parts }) => {
      const session = sessionOf(sessionID)
      const { parentID, permission = [] } = await session.info
      await session.brief
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n")
      const unattended = permission.some((rule) => rule.permission === "question" && rule.action === "deny")
      const text = prompt && (await ask("prompt", sessionID, { prompt, headless: unattended || !!parentID }))
      const id = `${parts.at(-1).id}m`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    }),

    // Called for every request, so the brief is asked for only once, and again after a compaction.
    "experimental.chat.system.transform": quietly(async ({ sessionID }, { system }) => {
      const brief = sessionID && (await sessionOf(sessionID).brief)
      if (brief) system.push(brief)
    }),

    "tool.execute.after": quietly(async ({ tool, sessionID, args }, result) => {
      const error = result.metadata?.exit ? ends(result.output) : ""
      if (!TOOLS.has(tool)) return
      const { filePath, command, patchText } = args
      const event = tool === "bash" && !error ? "command" : "tool"
      const text = await ask(event, sessionID, { tool_name: tool, tool_input: { filePath, command, patchText }, error })
      if (text) result.output += `\n\n${text}`
    }),

    event: quietly(async ({ event: { type, properties } }) => {
      const id = properties?.sessionID
      if (type === "session.idle") await (handovers = handovers.then(quietly(() => handOver("stop", id))))
      if (type === "session.compacted") sessionOf(id).brief = handOver("start", id, { source: "compact" }).catch(() => "")
    }),

    // `opencode run` leaves as soon as the session is idle, but waits for this.
    dispose: quietly(async () => {
      await handovers
      await Promise.all([...sessions.keys()].map((id) => ask("end", id)))
    }),
  }
}
