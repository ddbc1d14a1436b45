import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import type { Rect } from "@xyflow/react";
import { useEffect, useRef, useState } from "react";
import type { RefObject } from "react";
import { CARD, heightOf } from "./picture.ts";
import type { Card, Point } from "./picture.ts";

/** Below this, names cannot be read. A larger graph is shown in part, beside its map. */
const LEAST_ZOOM = 0.65;
/** Room for the `+` to the right of a card. */
const MARGIN = 36;
/** Keeps the cards at an edge clear of the search box and the zoom buttons. */
const INSET = 64;

/** Shows the whole graph if it can be read so, and always keeps the selected card in view. */
export function useFraming(
  frame: RefObject<HTMLElement | null>,
  cards: readonly Card[],
  positions: ReadonlyMap<string, Point>,
  selected?: Card,
): void {
  const flow = useReactFlow();
  const [{ width, height }, setSize] = useState({ width: 0, height: 0 });
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    observer.observe(frame.current as HTMLElement);
    return () => observer.disconnect();
  }, [frame]);
  const framed = useRef("");
  const current = useRef({ cards, positions, selected });
  useEffect(() => void (current.current = { cards, positions, selected }));
  // Once someone has placed cards, the view stays as they have it.
  const occasion = cards.some(({ position }) => position) ? "placed" : `${cards.length} ${width} ${height}`;

  useEffect(() => {
    const { cards, positions, selected } = current.current;
    const rectOf = (card: Card): Rect => ({
      ...(positions.get(card.id) as Point),
      width: CARD.width + MARGIN,
      height: heightOf(card),
    });
    if (!flow.viewportInitialized || width === 0 || cards.length === 0) return;
    const isFirst = framed.current === "";
    const isNew = isFirst || (framed.current !== occasion && occasion !== "placed");
    framed.current = occasion;

    const rects = cards.map(rectOf);
    const [x, y] = [Math.min(...rects.map((each) => each.x)), Math.min(...rects.map((each) => each.y))];
    const all = {
      x,
      y,
      width: Math.max(...rects.map((each) => each.x + each.width)) - x,
      height: Math.max(...rects.map((each) => each.y + each.height)) - y,
    };
    const whole = getViewportForBounds(all, width, height, 0, 1, "24px");
    if (isNew && whole.zoom >= LEAST_ZOOM) return void flow.setViewport(whole);

    const view = flow.getViewport();
    const start = rects.filter((each) => each.x === x).sort((a, b) => a.y - b.y)[0];
    const wanted = selected ?? (isFirst ? cards.find(({ status }) => status === "RUNNING") : undefined);
    const target = wanted ? rectOf(wanted) : isFirst ? start : undefined;
    if (!target) return;
    const [left, top] = [view.x + target.x * view.zoom, view.y + target.y * view.zoom];
    const isSeen =
      left >= 0 && top >= 0 && left + target.width * view.zoom <= width && top + target.height * view.zoom <= height;
    if (isSeen && !isFirst && view.zoom >= LEAST_ZOOM) return;
    const zoom = isFirst ? LEAST_ZOOM : Math.max(view.zoom, LEAST_ZOOM);
    const centred = {
      x: width / 2 - (target.x + target.width / 2) * zoom,
      y: height / 2 - (target.y + target.height / 2) * zoom,
    };
    // No empty space is left at an edge while a part of the graph is out of view.
    const within = (offset: number, start: number, length: number, room: number): number =>
      length * zoom + 2 * INSET <= room
        ? (room - length * zoom) / 2 - start * zoom
        : Math.min(INSET - start * zoom, Math.max(offset, room - INSET - (start + length) * zoom));
    void flow.setViewport({
      x: within(centred.x, all.x, all.width, width),
      y: within(centred.y, all.y, all.height, height),
      zoom,
    });
  }, [flow, width, height, occasion, selected?.id]);
}
