/** Finds and makes elements. Text always goes in as text, never as markup. */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} id */
export const element = (id) => find(id, HTMLElement);

/** @param {string} tag @param {string} [text] */
export function make(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Leaves equal text alone, so that it can be selected. @param {Element} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {Element} list @param {string[]} texts @param {(row: number) => string} [tagOf] */
export function setItems(list, texts, tagOf = () => "li") {
  while (list.children.length > texts.length) list.lastElementChild?.remove();
  texts.forEach((text, row) => {
    setText(list.children[row] ?? list.appendChild(make(tagOf(row))), text);
  });
}

/** @param {Element} button @param {boolean} isPressed */
export function setPressed(button, isPressed) {
  button.setAttribute("aria-pressed", String(isPressed));
}

/** A cleared canvas as sharp as the screen, in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshPen(canvas) {
  const ratio = devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) =>
    Math.round(n * ratio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(ratio, ratio);
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}

/** @param {number} count @param {string} one @param {string} [many] */
export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}
