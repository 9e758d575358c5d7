// Colours the comments, strings and keywords of one line of a kernel, or of its assembly.
import { type Child, h } from "../ui/dom";

const statements = "kernel|def|import|param|tiling|grid|block|scratch|shape|example|alias|shortlist|input";
const keywords = "if|elif|else|for|while|in|return|assert|not|is|at";
const token = new RegExp(`(#.*|"[^"]*"|(?<=^\\s*)(?:${statements})(?= \\w)|(?<![.\\w])(?:${keywords})\\b)`);

export function highlighted(line: string): Child {
  // Splitting at a group puts the tokens at the odd places.
  return line
    .split(token)
    .map((part, i) => (i % 2 === 0 ? part : h("span", { class: /^[#"]/.test(part) ? "quiet" : "keyword" }, part)));
}
