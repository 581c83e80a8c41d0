"""Node.js and BullMQ."""

from nebula_review.engine.sources import Repository

NODE = Repository("nodejs/docker-node", "f27d936f7d7ccdeec25cd2de33584c1a841f561d", "Node.js; measured on 20")
BULLMQ = Repository("taskforcesh/bullmq", "352d3c72bf2bc5ec851630a4cdcba7d44c313ed0", "BullMQ 6.2")

SOURCES = {
    "node.signals": NODE.cite(
        "Node.js finishes nothing by itself: without a handler in the app, it dies at once or, as PID 1, ignores the "
        "signal.",
        "docs/BestPractices.md",
        "64",
        "measured",
    ),
    "bullmq.close": BULLMQ.cite(
        "The app must call `worker.close()`, which waits for running jobs without limit.",
        "docs/gitbook/guide/workers/graceful-shutdown.md",
        "11-17",
        "docs",
    ),
    "bullmq.stalled": BULLMQ.cite(
        "A job whose worker died counts as stalled and runs again. By default a second stall fails it.",
        "docs/gitbook/guide/jobs/stalled.md",
        "15",
        "docs",
    ),
}
