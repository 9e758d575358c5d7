// Which two of several named axes a map runs along. The address holds them as "columns" and "rows".
import { address } from "./address";
import type { Child } from "./dom";
import { choice } from "./widgets";

/** The columns' axis, the rows' axis, then the rest. `preferred` is that order where the address has none. */
export function arranged<Axis extends { name: string }>(preferred: Axis[]): Axis[] {
  const [columns, rows] = ["columns", "rows"].map((key) => preferred.find(({ name }) => name === address.get(key)));
  const rest = preferred.filter((axis) => axis !== columns && axis !== rows);
  const first = columns ?? rest.shift();
  const second = rows && rows !== first ? rows : rest.shift();
  return [first, second, ...rest].filter((axis) => axis !== undefined);
}

/** Choosing the axis that the other menu has swaps the two. */
export function axisMenus(axes: { name: string }[], [across, down]: { name: string }[]): Child {
  if (!across || !down) return undefined;
  const [names, columns, rows] = [axes.map(({ name }) => name), across.name, down.name];
  return [
    choice("Rows", names, names.indexOf(rows), (i) =>
      address.go({ rows: names[i], columns: names[i] === columns ? rows : columns }),
    ),
    choice("Columns", names, names.indexOf(columns), (i) =>
      address.go({ columns: names[i], rows: names[i] === rows ? columns : rows }),
    ),
  ];
}
