import type { Edge } from "@xyflow/react";
import type { CardNode } from "./card-view.tsx";
import { CARD, heightOf, linkId } from "./picture.ts";
import type { Card, Link, Point } from "./picture.ts";

// A picture in React Flow's terms.

export const holds = (card: Card, id?: string): boolean =>
  card.id === id || card.members?.some((member) => member.id === id) === true;

/** A node that has not changed stays the same object, and so is not drawn again. */
export function nodesOf(
  cards: readonly Card[],
  positions: ReadonlyMap<string, Point>,
  selected: string | undefined,
  earlier: readonly CardNode[],
): CardNode[] {
  const byId = new Map(earlier.map((node) => [node.id, node]));
  const nodes = cards.map((card): CardNode => {
    const old = byId.get(card.id);
    const isSelected = holds(card, selected);
    const position = old?.dragging ? old.position : (positions.get(card.id) as Point);
    const data = { card, selectedMember: isSelected ? selected : undefined };
    if (old && JSON.stringify([old.data, old.position, old.selected]) === JSON.stringify([data, position, isSelected]))
      return old;
    const ariaLabel = [card.title, card.subtitle, card.badge, ...(card.marks ?? []).map(({ text }) => text)]
      .filter(Boolean)
      .join(", ");
    return {
      ...old,
      id: card.id,
      type: "card",
      position,
      data,
      selected: isSelected,
      width: CARD.width,
      height: heightOf(card),
      ariaLabel,
    };
  });
  // The Tab key follows this order.
  return nodes.sort((a, b) => a.position.x - b.position.x || a.position.y - b.position.y);
}

/** The links of the selected card stand out, which is what makes a dense graph readable. */
export function edgesOf(links: readonly Link[], selectedCard?: string, selectedLink?: string): Edge[] {
  return links.map((link) => {
    const { from, fromPort, to, toPort, label, isTaken } = link;
    const id = linkId(link);
    const isNear = [from, to].includes(selectedCard ?? "") || id === selectedLink;
    const className = [isTaken === undefined ? "" : isTaken ? "taken" : "not-taken", isNear ? "near" : ""].join(" ");
    return {
      id,
      source: from,
      sourceHandle: fromPort,
      target: to,
      targetHandle: toPort,
      label,
      className,
      zIndex: 0,
      focusable: false,
    };
  });
}
