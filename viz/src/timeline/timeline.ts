// The Timeline view: its state, and how the pointer and the keys change it.
import type { Trace } from "../data/trace";
import type { Slice, Track } from "../data/track";
import type { Links } from "../links";
import { fill, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { hideTip, showTip } from "../ui/tooltip";
import { button } from "../ui/widgets";
import { Canvas } from "./canvas";
import { sliceDetails, sliceTip, timelineHelp, trackTip } from "./details";
import { folds, Layout, rulerHeight } from "./layout";
import { Overview } from "./overview";
import { paintTimeline } from "./painter";
import { Search } from "./search";
import { gutter, Viewport } from "./viewport";

const zoomStep = 1.4;

export class TimelineView {
  readonly element: HTMLElement;
  private readonly canvas = new Canvas(() => this.draw());
  private readonly spacer = h("div");
  private readonly scroller = h("div", { class: "tracks" }, this.canvas.element, this.spacer);
  private readonly details = h("aside", { class: "details", "aria-label": "Details", "aria-live": "polite" });
  private readonly query = h("input", {
    type: "search",
    placeholder: "Search names or file:line",
    spellcheck: "false",
  });
  private readonly found = h("output", { "aria-label": "Matches" });
  private readonly range = h("span", { class: "quiet range", "aria-label": "In view" });
  private readonly view: Viewport;
  private readonly overview: Overview;
  private layout: Layout;
  private search: Search | undefined;
  private selected: Slice | undefined;
  private pointerX: number | undefined;

  constructor(
    private readonly trace: Trace,
    private readonly links: Links,
  ) {
    this.view = new Viewport(trace.recorded);
    this.overview = new Overview(trace.ofKind("causes"), this.view, () => this.redraw());
    this.layout = new Layout(trace.tracks, new Set());
    const toolbar = h(
      "div",
      { class: "toolbar" },
      this.query,
      button("Previous", () => this.moveToMatch(-1), "The match before (Shift+Enter)"),
      button("Next", () => this.moveToMatch(1), "The next match (Enter)"),
      this.found,
      this.range,
      button("Fit all", () => this.press("0")),
    );
    const stage = h("div", { class: "stage" }, this.overview.canvas.element, this.scroller);
    this.element = h("div", { class: "timeline full" }, toolbar, stage, this.details);
    this.listenToPointer();
    this.listenToKeys();
    this.select(undefined);
  }

  /** Selects the slice, and moves and zooms as little as it takes to see it. */
  reveal(slice: Slice): void {
    const { view, scroller } = this;
    const [length, middle] = [slice.end - slice.start, (slice.start + slice.end) / 2];
    if (length > view.length || length < view.length / 300) view.show(middle - 4 * length, middle + 4 * length);
    else if (slice.start < view.from || slice.end > view.to) view.pan(middle - (view.from + view.to) / 2);
    const top = this.layout.topOf(slice) - scroller.scrollTop;
    if (top < rulerHeight || top > scroller.clientHeight - 40) scroller.scrollTop += top - scroller.clientHeight / 2;
    this.select(slice);
  }

  /** Searches, and goes to the first match. */
  find(query: string): void {
    this.query.value = query;
    this.startSearch();
    this.moveToMatch(1);
  }

  private redraw(): void {
    this.canvas.redraw();
    this.overview.canvas.redraw();
  }

  private draw(): void {
    const { view, layout, selected, canvas } = this;
    view.width = Math.max(canvas.width - gutter, 1);
    this.spacer.style.height = `${String(Math.max(layout.height - canvas.height, 0))}px`;
    this.range.textContent = `cycles ${count(view.from)} to ${count(view.to)}`;
    paintTimeline(canvas, {
      view,
      layout,
      selected,
      partner: selected && this.trace.partnerOf(selected),
      matches: this.search?.matches,
      scrollTop: this.scroller.scrollTop,
      clockGhz: this.trace.metadata.clock_ghz,
    });
  }

  private select(slice: Slice | undefined): void {
    this.selected = slice;
    fill(this.details, slice ? sliceDetails(this.trace, slice, this.links) : timelineHelp());
    this.redraw();
  }

  private startSearch(): void {
    const query = this.query.value.trim();
    this.search = query === "" ? undefined : new Search(this.trace, query);
    this.found.textContent = this.search ? counted(this.search.found.length, "match", "matches") : "";
    this.redraw();
  }

  private moveToMatch(step: 1 | -1): void {
    const slice = this.search?.move(step, this.view.from);
    if (!this.search || !slice) return;
    this.found.textContent = `${count(this.search.position + 1)} of ${count(this.search.found.length)}`;
    this.reveal(slice);
  }

  /** Moves along the selected track, or to the nearest slice in time on another. */
  private moveSelection(slices: number, tracks: number): void {
    const { selected, trace } = this;
    const track = selected ? trace.tracks[trace.tracks.indexOf(selected.track) + tracks] : trace.ofKind("causes")[0];
    if (!track) return;
    const cycle = selected?.start ?? this.view.from;
    const index = selected && tracks === 0 ? selected.index + slices : track.between(cycle, cycle)[0];
    const slice = track.slice(Math.max(0, Math.min(index, track.events.length - 1)));
    if (track.isCounter || track.name.kind === "stages") this.select(slice);
    else this.reveal(slice);
  }

  private toggleFold(track: Track): void {
    const unfolded = new Set(this.layout.unfolded);
    if (!unfolded.delete(track)) unfolded.add(track);
    this.layout = new Layout(this.trace.tracks, unfolded);
    this.redraw();
  }

  /** Returns whether the key has a meaning here. */
  private press(key: string): boolean {
    const { view, selected } = this;
    const anchor = this.pointerX === undefined ? (view.from + view.to) / 2 : view.cycleAt(this.pointerX);
    const margin = selected ? (selected.end - selected.start) / 10 : 0;
    const actions: Partial<Record<string, () => void>> = {
      w: () => view.zoom(1 / zoomStep, anchor),
      s: () => view.zoom(zoomStep, anchor),
      a: () => view.pan(-view.length / 8),
      d: () => view.pan(view.length / 8),
      f: () => selected && Number.isFinite(margin) && view.show(selected.start - margin, selected.end + margin),
      0: () => view.show(view.whole.from, view.whole.to),
      "/": () => this.query.select(),
      arrowleft: () => this.moveSelection(-1, 0),
      arrowright: () => this.moveSelection(1, 0),
      arrowup: () => this.moveSelection(0, -1),
      arrowdown: () => this.moveSelection(0, 1),
      escape: () => {
        this.find("");
        this.select(undefined);
      },
    };
    const action = actions[key.toLowerCase()];
    action?.();
    this.redraw();
    return action !== undefined;
  }

  private listenToKeys(): void {
    this.query.setAttribute("aria-label", "Search");
    this.query.addEventListener("input", () => this.startSearch());
    this.query.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.moveToMatch(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.canvas.element.focus();
    });
    // The letters work wherever the focus is, except in the search box. The tabs keep their arrows.
    const listener = (event: KeyboardEvent) => {
      if (!this.element.isConnected) document.removeEventListener("keydown", listener);
      const isTaken = event.target === this.query || (event.key.startsWith("Arrow") && event.target !== canvas);
      if (isTaken || !this.element.offsetParent || event.ctrlKey || event.metaKey || event.altKey) return;
      if (this.press(event.key)) event.preventDefault();
    };
    const canvas = this.canvas.element;
    canvas.tabIndex = 0;
    canvas.setAttribute("aria-label", "Tracks");
    document.addEventListener("keydown", listener);
  }

  private listenToPointer(): void {
    const { view, scroller } = this;
    const canvas = this.canvas.element;
    const rowAt = (event: MouseEvent) => this.layout.rowAt(event.offsetY + scroller.scrollTop);
    const sliceAt = ({ offsetX, offsetY }: MouseEvent) =>
      offsetY < rulerHeight ? undefined : this.layout.sliceAt(view, offsetX, offsetY + scroller.scrollTop);
    let dragged = 0;

    scroller.addEventListener("scroll", () => this.canvas.redraw());
    canvas.addEventListener("wheel", (event) => {
      if (event.offsetX < gutter) return; // over the names, the wheel scrolls
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const [across, along] = event.shiftKey ? [event.deltaX + event.deltaY, 0] : [event.deltaX, event.deltaY];
      view.pan((across * pixels * view.length) / view.width);
      view.zoom(zoomStep ** ((along * pixels) / 100), view.cycleAt(event.offsetX));
      hideTip();
      this.redraw();
    });
    canvas.addEventListener("pointerdown", (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      this.pointerX = Math.max(event.offsetX, gutter);
      if (canvas.hasPointerCapture(event.pointerId)) {
        dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
        view.pan((-event.movementX * view.length) / view.width);
        scroller.scrollTop -= event.movementY;
        hideTip();
        this.redraw();
        return;
      }
      const [row, slice] = [rowAt(event), sliceAt(event)];
      const tip = event.offsetX < gutter ? row && trackTip(row.track) : slice && sliceTip(slice);
      if (tip) showTip(tip, event.clientX, event.clientY);
      else hideTip();
    });
    canvas.addEventListener("pointerleave", () => (this.pointerX = undefined));
    canvas.addEventListener("click", (event) => {
      if (dragged > 3) return;
      const track = rowAt(event)?.track;
      if (event.offsetX >= gutter) this.select(sliceAt(event));
      else if (track && folds(track)) this.toggleFold(track);
    });
    canvas.addEventListener("dblclick", () => this.press("f"));
  }
}
