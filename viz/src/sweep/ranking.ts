// A sweep made ready to show: its points in order of merit, its keys and groups, and the point that the address picks.
import type { Group, Point, Sweep } from "../data/sweep";
import { address } from "../ui/address";
import { isSame, joinLinked, type SweptKey, sweptKeys } from "./keys";
import { isTooSlow, type Subject } from "./subject";

const idOf = ({ values }: Point<unknown>) => JSON.stringify(values);

export class Ranking<R> {
  /** In the sweep's order. */
  readonly points: Point<R>[];
  /** The best first. Those that are too slow follow, the fastest first, and the rejected ones are last. */
  readonly ranked: Point<R>[];
  /** Their points are among `points`. */
  readonly groups: Group<R>[];
  readonly keys: SweptKey[];
  /** Of the keys that vary, those that tell the groups apart, and those that vary within a group. */
  readonly groupKeys: SweptKey[];
  readonly tunedKeys: SweptKey[];
  /** Whether the one point that was run with values was found wrong. */
  readonly isWrong: boolean;

  constructor(
    sweep: Sweep<R>,
    readonly subject: Subject<R>,
  ) {
    // The best point's own entry is the one that was run with values and verified.
    const bestId = sweep.best && idOf(sweep.best);
    this.points = sweep.points.map((point) => (idOf(point) === bestId ? { ...point, ...sweep.best } : point));
    const byId = new Map(this.points.map((point) => [idOf(point), point]));
    const listed = (point: Point<R> | null | undefined) => point && byId.get(idOf(point));
    this.groups = (sweep.groups ?? [{ values: {}, best: sweep.best }]).map((group) => ({
      ...group,
      best: listed(group.best),
      best_upstream: listed(group.best_upstream),
    }));

    const { of, higherIsBetter } = subject.goal;
    const best = listed(sweep.best);
    const standing = (point: Point<R>): [tier: number, cost: number] => {
      if (point === best) return [0, 0];
      if (!point.report) return [3, 0];
      if (isTooSlow(point, subject)) return [2, subject.time.of(point.report)];
      return [1, (higherIsBetter ? -1 : 1) * of(point.report)];
    };
    this.ranked = [...this.points].sort((a, b) => {
      const [first, second] = [standing(a), standing(b)];
      return first[0] - second[0] || first[1] - second[1];
    });
    this.isWrong = this.points.some((point) => this.isFoundWrong(point));

    this.keys = sweptKeys(this.points);
    const varied = this.keys.filter(({ values }) => values.length > 1);
    const isShared = ({ key }: SweptKey) => key in (this.groups[0]?.values ?? {});
    this.groupKeys = joinLinked(varied.filter(isShared), this.points);
    this.tunedKeys = joinLinked(
      varied.filter((key) => !isShared(key)),
      this.points,
    );
  }

  get variedKeys(): SweptKey[] {
    return [...this.groupKeys, ...this.tunedKeys];
  }

  /** A point that is alone in its group has beaten nothing. */
  get isContested(): boolean {
    return this.groups.length < this.points.length;
  }

  /** Until one is picked, it is the best. */
  get picked(): Point<R> {
    return this.points[Number(address.get("point") ?? NaN)] ?? this.ranked[0]!;
  }

  pick(point: Point<R>): void {
    address.go({ point: String(this.points.indexOf(point)) });
  }

  groupOf(point: Point<R>): Group<R> | undefined {
    return this.groups.find(({ values }) => this.groupKeys.every(({ key }) => isSame(values[key], point.values[key])));
  }

  isFoundWrong({ report, verification_error }: Point<R>): boolean {
    const notes = report ? this.subject.notes(report) : [];
    return (
      verification_error?.kind === "fault" ||
      notes.some(({ kind, level }) => kind === "verification" && level === "bad")
    );
  }
}
