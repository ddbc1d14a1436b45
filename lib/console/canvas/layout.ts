import { Graph, layout } from "@dagrejs/dagre";
import { CARD, heightOf } from "./picture.ts";
import type { Picture, Point } from "./picture.ts";

const GAP = { across: 72, down: 22 };
const MOST_SPREAD = 60;
const MOST_EXACT = 250;

/** All that the layout depends on. It stays the same while a run goes on, or a setting is typed. */
export interface Outline {
  boxes: { id: string; height: number; position?: Point }[];
  /** In the order of their ports. */
  pairs: [string, string][];
}

export function outlineOf({ cards, links }: Picture): Outline {
  const order = new Map(cards.flatMap(({ id, outputs }) => outputs.map((port, i) => [`${id} ${port.id}`, i])));
  const sorted = links.toSorted(
    (a, b) => (order.get(`${a.from} ${a.fromPort}`) ?? 0) - (order.get(`${b.from} ${b.fromPort}`) ?? 0),
  );
  return {
    boxes: cards.map((card) => ({ id: card.id, height: heightOf(card), position: card.position })),
    pairs: sorted.map(({ from, to }) => [from, to]),
  };
}

/** The top left corner of each card. */
export function positionsOf(outline: Outline): Map<string, Point> {
  if (outline.boxes.some(({ position }) => position)) return aroundPinned(outline);
  const positions = byDagre(outline.boxes.length > MOST_EXACT ? withoutShortcuts(outline) : outline);
  return outline.boxes.length > MOST_SPREAD ? packed(outline, positions) : positions;
}

/** dagre's time goes on edges that pass many columns. One that a longer path implies does not decide the columns. */
function withoutShortcuts({ boxes, pairs }: Outline): Outline {
  const bits = new Map(boxes.map(({ id }, i) => [id, 1n << BigInt(i)]));
  const known = new Map<string, { all: bigint; distant: bigint }>();
  const ancestorsOf = (id: string): { all: bigint; distant: bigint } => {
    const found = known.get(id) ?? { all: 0n, distant: 0n };
    if (known.has(id)) return found;
    // Noted first, since a draft may have a cycle.
    known.set(id, found);
    for (const [from] of pairs.filter(([, to]) => to === id)) {
      const { all } = ancestorsOf(from);
      found.distant |= all;
      found.all |= all | (bits.get(from) as bigint);
    }
    return found;
  };
  return { boxes, pairs: pairs.filter(([from, to]) => (ancestorsOf(to).distant & (bits.get(from) as bigint)) === 0n) };
}

/** dagre leaves room for each edge that passes a column, so that a large graph is mostly gaps. This closes them. */
function packed({ boxes }: Outline, positions: ReadonlyMap<string, Point>): Map<string, Point> {
  const sorted = boxes.map((box) => ({ ...box, ...(positions.get(box.id) as Point) })).sort((a, b) => a.y - b.y);
  const bottoms = new Map<number, number>();
  return new Map(
    sorted.map(({ id, x, height }) => {
      const y = bottoms.get(x) ?? 0;
      bottoms.set(x, y + height + GAP.down);
      return [id, { x, y }];
    }),
  );
}

function byDagre({ boxes, pairs }: Outline): Map<string, Point> {
  // Its keys are those of a plain object, so ids such as "constructor" are kept out of it.
  const keys = new Map(boxes.map(({ id }, i) => [id, `n${i}`]));
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: GAP.down, ranksep: GAP.across, edgesep: 12 });
  for (const { id, height } of boxes) graph.setNode(keys.get(id) as string, { width: CARD.width, height });
  for (const [from, to] of pairs) graph.setEdge(keys.get(from) as string, keys.get(to) as string, {});
  layout(graph);
  // It puts the first of equal cards last, so its picture is turned upside down to follow the order of the ports.
  return new Map(
    boxes.map(({ id, height }) => {
      const { x, y } = graph.node(keys.get(id) as string) as Point;
      return [id, { x: Math.round(x - CARD.width / 2), y: Math.round(-y - height / 2) }];
    }),
  );
}

/** Cards that someone has placed stay. Each other goes to the right of what leads to it, in the first free space. */
function aroundPinned({ boxes, pairs }: Outline): Map<string, Point> {
  const positions = new Map(boxes.flatMap(({ id, position }) => (position ? [[id, position] as const] : [])));
  for (const { id, height } of boxes.filter(({ position }) => !position)) {
    const before = pairs.flatMap(([from, to]) => (to === id && positions.get(from)) || []);
    const x = before.length > 0 ? Math.max(...before.map((each) => each.x)) + CARD.width + GAP.across : 0;
    let y = before[0]?.y ?? 0;
    const inColumn = boxes.flatMap((box) => {
      const at = positions.get(box.id);
      return at && Math.abs(at.x - x) < CARD.width + GAP.down
        ? [{ top: at.y, bottom: at.y + box.height + GAP.down }]
        : [];
    });
    for (const { top, bottom } of inColumn.sort((a, b) => a.top - b.top))
      if (y < bottom && y + height + GAP.down > top) y = bottom;
    positions.set(id, { x, y });
  }
  return positions;
}
