// The shapes that the server sends, as far as the page reads them. Browsers never load this file.

/**
 * @typedef {{tag?: string, text?: string, href?: string, start?: number, children?: Markdown[]}} Markdown
 * @typedef {{kind: "add" | "del" | "same" | "hunk", old?: number, new?: number, text: string}} DiffLine
 * @typedef {{path: string, old_path?: string, status: string, mode?: string, binary: boolean, added: number, deleted: number,
 *   lines: DiffLine[], cut: boolean, included?: string}} FileDiff
 * @typedef {{files: FileDiff[], more_files: number, added: number, deleted: number}} Changes
 *
 * @typedef {{seq: number, kind: "turn" | "user" | "reply" | "step" | "note" | "end", tone?: string, title?: string, subject?: string,
 *   outcome?: string, text?: string, body?: Markdown[], thinking?: string, arguments?: string, files?: FileDiff[], open?: boolean,
 *   live?: boolean}} Entry
 * @typedef {{id: string, title: string, child?: string, facts?: string, notes?: string[], commands?: string[]}} DigestRow
 * @typedef {{tally: string, cost: string, sections: {name: string, title: string, tone: string, rows: DigestRow[]}[]}} Digest
 * @typedef {{first_seq: number, entries: Entry[]}} Stretch
 * @typedef {Stretch & {session?: Session, row?: Row, spend?: string, budget?: number, digest?: Digest, void: boolean,
 *   deltas?: {kind: string, text: string}[]}} Update
 *
 * @typedef {{key: string, session_id: string, mode: string, title: string, project: string, model: string, live: boolean, status: string,
 *   tone: string, unmerged: boolean, turn: number, gate: string, cost: string, updated_at: string, asks: string, outage: string}} Row
 * @typedef {Row & {rank: number, joined: boolean, tree: string, summary: Markdown[]}} Child
 * @typedef {{answer: string, label: string}} Offer
 * @typedef {{id: string, prompt: string, server?: string, host?: string, queued?: boolean, tool?: string, arguments?: string,
 *   offers?: Offer[], why?: string}} Approval
 * @typedef {{id: string, answered: boolean, blocking: boolean, questions: {question: string, options: string[] | null}[]}} QuestionSet
 * @typedef {{id: string, title: string, status: string, parent?: string, depends_on: string[] | null, standing?: boolean}} Task
 * @typedef {{session_id: string, repo_id: string, mode: string, parent_id: string | null, machine?: object, children: string[],
 *   child_rows?: object[], ranking?: {ranked_by: string, reasons: string[] | null}, live: boolean, turn: number, executions: number,
 *   restarts: number, usage: {cost_usd: number}, context_pct: number | null, gate: string, pinned_gate: {command: string[]} | null,
 *   approval: Approval | null, questions: QuestionSet[], tasks: Task[], pins: string[], planned: boolean, branch: string,
 *   tests_changed: boolean, handed_back: boolean,
 *   base_branch: string, tree: string, commits: number, unmerged: boolean, merged_into: string, model: string, isolation: string,
 *   workspace: string}} Session
 *
 * @typedef {{name: string, kind: string, edges: {label: string, goto: string}[] | null}} State
 * @typedef {{machine: string, repo_id: string, live: boolean, ended: boolean, stopping: boolean, status: string, reason: string,
 *   state: string, initial: string, states: State[], wake_at: string | null, notice: {message: string, level: string} | null,
 *   active_session: string, sessions: {state: string, session_id: string}[], transitions: number, max_transitions: number,
 *   recent: {step: number, state: string, label: string, goto: string}[], usage: {cost_usd: number, cost_estimated_usd?: number}, restarts: number,
 *   blackboard: Record<string, unknown> | null, updated_at: string}} Machine
 *
 * @typedef {{id: string, session_id: string, repo_id: string, tool: string, arguments: string}} QueuedCall
 * @typedef {{project: string, sessions: Row[], older: number, machines: Machine[], approvals: QueuedCall[]}} Overview
 * @typedef {{up: boolean, restarts: number, problem?: string}} Link
 * @typedef {{name: string, kind: string, restarts: number, mailbox: number, children: Actor[] | null}} Actor
 * @typedef {{pid: number, tree: Actor, build: {version: string}}} Daemon
 * @typedef {{key: string, value: unknown, origin: string, source: string, doc: string, inert: boolean}} Setting
 * @typedef {{name: string, takes: string, help: string}} Directive
 * @typedef {{entries: Setting[], routes: string[], warnings: string[]}} Settings
 */

/**
 * What the main pane shows. Its query asks the event stream for what its listeners take.
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {string} title
 * @property {string} [query]
 * @property {(tab: string) => void} [show]
 * @property {(overview: Overview) => void} [onHub]
 * @property {(update: Update) => void} [onUpdate]
 * @property {(daemon: Daemon) => void} [onDaemon]
 * @property {(problem: {error: string}) => void} [onProblem]
 */

export {};
