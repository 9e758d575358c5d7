// What the plots of a sweep's points share.

export const scatterFrame = {
  height: 340,
  marginLeft: 64,
  marginTop: 28,
  marginBottom: 40,
  marginRight: 28,
  color: { type: "identity" },
  r: { type: "identity" },
} as const;

export const dotRadius = 4;
/** Dots closer than about this share of an axis would hide each other. */
const nearness = 1 / 150;

/** Dots that coincide become rings around each other. The result is in the order to draw them, the largest first. */
export function ringed<Dot extends { x: number; y: number }>(dots: Dot[]): (Dot & { radius: number })[] {
  const placer = (axis: "x" | "y") => {
    const logs = dots.map((dot) => Math.log(dot[axis]));
    const step = (Math.max(...logs) - Math.min(...logs)) * nearness || 1;
    return (dot: Dot) => Math.round(Math.log(dot[axis]) / step);
  };
  const places = [placer("x"), placer("y")];
  const piles = new Map<string, Dot[]>();
  for (const dot of dots) {
    const place = places.map((of) => of(dot)).join();
    if (!piles.has(place)) piles.set(place, []);
    piles.get(place)!.push(dot);
  }
  return [...piles.values()]
    .flatMap((pile) => pile.map((dot, i) => ({ ...dot, radius: dotRadius + i * Math.min(3, 15 / pile.length) })))
    .reverse()
    .sort((a, b) => b.radius - a.radius);
}
