// A link to something inside a closed <details>, such as a rationale or a comment thread, opens it.

function reveal(hash) {
  const target = hash && document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  for (let box = target.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  target.scrollIntoView();
}

document.addEventListener("click", ({ target }) => reveal(target.closest("a[href^='#']")?.hash));
reveal(location.hash);

// htmx keeps the focus on a control that is still there after a swap. Otherwise the box that held it takes it.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  const box = document.getElementById(detail.requestConfig?.parameters.anchor);
  if (document.activeElement === document.body) box?.focus({ preventScroll: true });
});
