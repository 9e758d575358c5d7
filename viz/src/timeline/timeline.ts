// The Timeline view of one stage or of the whole run: what it reads from the address, and how the keys change that.
import { chipChange, chipMenu, chosenChip } from "../chip";
import type { Span, Trace } from "../data/trace";
import type { Slice, Track } from "../data/track";
import { chosenStage, stageMenu } from "../stage";
import { address, type Changes, watch } from "../ui/address";
import { type Child, h } from "../ui/dom";
import { count, counted } from "../ui/format";
import { live } from "../ui/live";
import { button, notice } from "../ui/widgets";
import { Canvas } from "./canvas";
import { sliceDetails, timelineHelp } from "./details";
import { folds, Layout, type Row, rulerHeight } from "./layout";
import { Overview } from "./overview";
import { paintTimeline } from "./painter";
import { listenToPointer } from "./pointer";
import { entriesOf, tracksOf } from "./rows";
import { Search } from "./search";
import { gutter, Viewport, zoomStep } from "./viewport";
import { longestWaits } from "./waits";

class TimelineView {
  readonly element = h("div", { class: "timeline full" });
  private readonly canvas = new Canvas(() => this.draw());
  private readonly spacer = h("div");
  private readonly scroller = h("div", { class: "tracks" }, this.canvas.element, this.spacer);
  private readonly query = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search names, causes or file:line",
    spellcheck: "false",
  });
  private readonly range = h("span", { class: "quiet range", "aria-label": "In view" });
  private readonly view: Viewport;
  private readonly overview: Overview;
  private readonly pointedCycle: () => number | undefined;
  private layout!: Layout;
  private search: Search | undefined;
  /** The selected slice, until a frame has scrolled to its track. */
  private scrollTarget: Slice | undefined;

  constructor(
    private readonly trace: Trace,
    whole: Span,
    private readonly chip: number | undefined,
  ) {
    const { canvas, scroller } = this;
    const moved = () => address.adjust(this.viewChange());
    this.view = new Viewport(whole);
    this.overview = new Overview(trace.ofKind("causes", chip), this.view, moved);
    this.followAddress();
    this.listenToKeys();
    this.pointedCycle = listenToPointer({
      canvas: canvas.element,
      scroller,
      view: this.view,
      layout: () => this.layout,
      moved,
      select: (slice) => address.go(this.selection(slice)),
      open: (row) => this.open(row),
    });
    canvas.element.addEventListener("dblclick", () => this.press("f"));
    scroller.addEventListener("scroll", () => canvas.redraw());
    const stage = h("div", { class: "stage" }, this.overview.canvas.element, scroller);
    this.element.append(this.toolbar(), stage, this.sidePanel());
  }

  private get selected(): Slice | undefined {
    return this.trace.sliceWithId(address.get("slice"));
  }

  private followAddress(): void {
    const { element, trace, view, chip } = this;
    const follow = (read: () => void) =>
      watch(element, () => {
        read();
        this.redraw();
      });
    follow(() => {
      const query = address.get("search") ?? "";
      if (this.query.value !== query) this.query.value = query;
      this.search =
        query.trim() === "" ? undefined : new Search(trace, query.trim(), view.whole, tracksOf(trace, chip));
    });
    follow(() => {
      const numbers = address.get("unfolded")?.split(",").map(Number) ?? [];
      const matches = address.get("search") ? this.search?.matches : undefined;
      const entries = entriesOf(trace, chip, (track) => matches?.get(track)?.includes(1) ?? false);
      this.layout = new Layout(entries, new Set(numbers.flatMap((i) => trace.tracks[i] ?? [])));
    });
    follow(() => (this.scrollTarget = this.selected));
    follow(() => {
      // A link from another view names a slice, and leaves the zoom open.
      if (!view.restore(address.get("cycles")) && this.selected) view.reveal(this.selected);
    });
  }

  private toolbar(): HTMLElement {
    const tally = live(h("output", { "aria-label": "Matches" }), () => {
      if (!address.get("search") || !this.search) return "";
      const [position, { length }] = [this.search.positionOf(this.selected), this.search.found];
      return position < 0 ? counted(length, "match", "matches") : `${count(position + 1)} of ${count(length)}`;
    });
    return h(
      "div",
      { class: "toolbar" },
      stageMenu(this.trace.metadata.stages),
      chipMenu(this.trace),
      this.query,
      button("Previous", () => this.moveToMatch(-1), "The match before (Shift+Enter)"),
      button("Next", () => this.moveToMatch(1), "The next match (Enter)"),
      tally,
      this.range,
      button("Fit all", () => this.press("0")),
    );
  }

  private sidePanel(): HTMLElement {
    const { trace } = this;
    const show = (slice: Slice) => address.go(this.revealing(slice));
    const details = h("section", { class: "part", "aria-label": "Details", "aria-live": "polite" });
    return h(
      "aside",
      { class: "details" },
      live(details, () => this.selected && sliceDetails(trace, this.selected, show)),
      longestWaits(trace.ofKind("causes", this.chip), this.view.whole, show, () => this.selected),
      h("section", { class: "part" }, timelineHelp(trace)),
    );
  }

  private redraw(): void {
    this.canvas.redraw();
    this.overview.canvas.redraw();
  }

  private draw(): void {
    const { view, layout, selected, canvas, scroller } = this;
    view.width = Math.max(canvas.width - gutter, 1);
    this.spacer.style.height = `${String(Math.max(layout.height - canvas.height, 0))}px`;
    this.range.textContent = `cycles ${count(view.from)} to ${count(view.to)}`;
    const lane = this.scrollTarget && layout.laneOf(this.scrollTarget);
    if (lane) {
      const top = lane.top - scroller.scrollTop;
      if (top < rulerHeight || top > canvas.height - 12) scroller.scrollTop += top - canvas.height / 2;
      this.scrollTarget = undefined;
    }
    paintTimeline(canvas, {
      view,
      layout,
      selected,
      partner: selected && this.trace.partnerOf(selected),
      matches: this.search?.matches,
      scrollTop: scroller.scrollTop,
      clockGhz: this.trace.metadata.clock_ghz,
    });
  }

  /** Call it after moving `view`, which may move by less than the address shows. */
  private viewChange(): Changes {
    this.redraw();
    return { cycles: this.view.text };
  }

  private selection(slice: Slice | undefined): Changes {
    return { ...this.viewChange(), slice: slice && this.trace.idOf(slice) };
  }

  /** A slice on a track that is not shown takes the view to its chip. */
  private revealing(slice: Slice): Changes {
    this.view.reveal(slice);
    return { ...(!this.layout.has(slice.track) && chipChange(slice.track.name.chip)), ...this.selection(slice) };
  }

  private moveToMatch(step: 1 | -1): void {
    const slice = this.search?.next(this.selected, step, this.view.from);
    if (slice) address.adjust(this.revealing(slice));
  }

  /** Moves along the selected track, or to the nearest slice in time on another. */
  private moveSelection(slices: number, tracks: number): void {
    const { selected, trace, view } = this;
    const shown = this.layout.rows.map(({ track }) => track);
    const track = selected ? shown[shown.indexOf(selected.track) + tracks] : trace.ofKind("causes", this.chip)[0];
    if (!track) return;
    const cycle = selected?.start ?? view.from;
    const index = selected && tracks === 0 ? selected.index + slices : track.between(cycle, cycle)[0];
    const [first, end] = track.between(view.whole.from, view.whole.to);
    const slice = track.slice(Math.max(0, Math.min(Math.max(index, first), end - 1)));
    const isLong = track.isCounter || track.name.kind === "stages";
    address.adjust(isLong || first >= end ? this.selection(slice) : this.revealing(slice));
  }

  private open({ track, isBrief }: Row): void {
    if (isBrief) address.go(chipChange(track.name.chip));
    else if (folds(track)) this.toggleFold(track);
  }

  private toggleFold(track: Track): void {
    const unfolded = new Set(this.layout.unfolded);
    if (!unfolded.delete(track)) unfolded.add(track);
    address.go({ unfolded: [...unfolded].map((each) => this.trace.tracks.indexOf(each)).join() || undefined });
  }

  /** Returns whether the key has a meaning here. */
  private press(key: string): boolean {
    const { view, selected } = this;
    const anchor = this.pointedCycle() ?? (view.from + view.to) / 2;
    const margin = selected ? (selected.end - selected.start) / 10 : 0;
    const moving = (move: () => void) => () => {
      move();
      address.adjust(this.viewChange());
    };
    const actions: Partial<Record<string, () => void>> = {
      w: moving(() => view.zoom(1 / zoomStep, anchor)),
      s: moving(() => view.zoom(zoomStep, anchor)),
      a: moving(() => view.pan(-view.length / 8)),
      d: moving(() => view.pan(view.length / 8)),
      f: moving(() => selected && Number.isFinite(margin) && view.show(selected.start - margin, selected.end + margin)),
      0: moving(() => view.show(view.whole.from, view.whole.to)),
      "/": () => this.query.select(),
      arrowleft: () => this.moveSelection(-1, 0),
      arrowright: () => this.moveSelection(1, 0),
      arrowup: () => this.moveSelection(0, -1),
      arrowdown: () => this.moveSelection(0, 1),
      escape: () => address.go({ ...this.selection(undefined), search: undefined }),
    };
    const action = actions[key.toLowerCase()];
    action?.();
    return action !== undefined;
  }

  private listenToKeys(): void {
    const { query } = this;
    const canvas = this.canvas.element;
    canvas.tabIndex = 0;
    canvas.setAttribute("aria-label", "Tracks");
    query.addEventListener("input", () => address.adjust({ search: query.value || undefined }));
    query.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.moveToMatch(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      address.go({ search: undefined });
      canvas.focus();
    });
    // The letters work wherever the focus is, except in the search box and the menu. The tabs keep their arrows.
    const listener = (event: KeyboardEvent) => {
      if (!this.element.isConnected) {
        document.removeEventListener("keydown", listener);
        return;
      }
      const isTyping = event.target === query || event.target instanceof HTMLSelectElement;
      const isTaken = isTyping || (event.key.startsWith("Arrow") && event.target !== canvas);
      if (!isTaken && !event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key))
        event.preventDefault();
    };
    document.addEventListener("keydown", listener);
  }
}

export function timelineView(trace: Trace): Child {
  const { stages } = trace.metadata;
  const span = trace.spanOf(chosenStage(stages));
  if (span.to > span.from) return new TimelineView(trace, span, chosenChip(trace)).element;
  return [stageMenu(stages), notice("warning", "No cycle of this part of the run lies in the trace.")];
}
