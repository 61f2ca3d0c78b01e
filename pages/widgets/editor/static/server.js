// Requests to editor_routes.py. Each may be repeated safely, so each is tried until the server answers.

const FINAL_STATUSES = [409, 413, 422];
const LONGEST_PAUSE_MS = 2000;
// Longer than the server waits for a busy database.
const TIMEOUT_MS = 70_000;

/** The server understood the request and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.conflict = status === 409;
  }
}

/** Fires "trouble" when that changes. */
export class Server extends EventTarget {
  /** Why requests are being tried again, or nothing. */
  trouble = "";

  /** @param {string} project */
  constructor(project) {
    super();
    this.project = project;
  }

  /**
   * @template {keyof Replies} Route
   * @param {Route} route
   * @param {object} asked
   * @returns {Promise<Replies[Route]>}
   */
  async ask(route, asked) {
    for (let pause = 100; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const { status, reply } = await post(`/editor/${this.project}/${route}`, asked);
      const answered = status === 200 || FINAL_STATUSES.includes(status);
      this.#report(answered ? "" : reply.message);
      if (status === 200) return reply;
      if (answered) throw new Refusal(status, reply.message);
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }

  /** @param {string} trouble */
  #report(trouble) {
    if (trouble === this.trouble) return;
    this.trouble = trouble;
    this.dispatchEvent(new Event("trouble"));
  }
}

/** @param {string} path @param {object} asked */
async function post(path, asked) {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(path, { method: "POST", body: JSON.stringify(asked), signal });
    // The guard refuses in plain text.
    const isJson = response.headers.get("content-type") === "application/json";
    return {
      status: response.status,
      reply: isJson ? await response.json() : { message: await response.text() },
    };
  } catch {
    return { status: 0, reply: { message: "KBERT Studio is not answering. Start it again." } };
  }
}
