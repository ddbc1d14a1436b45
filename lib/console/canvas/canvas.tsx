import { Background, Controls, MiniMap, Panel, ReactFlow, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import type { NodeChangeset } from "@xyflow/react";
import { useEffect, useId, useMemo, useRef, useState } from "react";
import type { DragEvent, KeyboardEvent, ReactNode } from "react";
import { Actions, CardView } from "./card-view.tsx";
import type { CardActions, CardNode } from "./card-view.tsx";
import { edgesOf, holds, nodesOf } from "./elements.ts";
import { outlineOf, positionsOf } from "./layout.ts";
import type { Outline } from "./layout.ts";
import { CARD, linkId } from "./picture.ts";
import type { Link, Picture, Point } from "./picture.ts";
import { useFraming } from "./use-framing.ts";

export const DRAGGED_TYPE = "application/x-stepyard-type";

export interface Editing {
  add: (card: string, port: string) => void;
  connect: (link: Link) => void;
  /** Gets the position of every card, so that the others stay where they are. */
  move: (positions: ReadonlyMap<string, Point>) => void;
  drop: (type: string, at: Point, positions: ReadonlyMap<string, Point>) => void;
  remove: (card: string) => void;
  unlink: (link: Link) => void;
}

interface CanvasProps {
  picture: Picture;
  /** A card, a member of one, or a link's id. */
  selected?: string;
  onSelect: (id?: string) => void;
  onOpen?: (card: string) => void;
  /** Absent: it can only be looked at. */
  editing?: Editing;
  children?: ReactNode;
}

const NODE_TYPES = { card: CardView };
/** With more cards than this, it gets a map and a search box. */
const LARGE = 15;
/** The zoom below which no word can be read. */
const FAR = 0.28;

export function Canvas(props: CanvasProps): ReactNode {
  return (
    <ReactFlowProvider>
      <Surface {...props} />
    </ReactFlowProvider>
  );
}

function Surface({ picture, selected, onSelect, onOpen, editing, children }: CanvasProps): ReactNode {
  const { cards, links } = picture;
  const flow = useReactFlow();
  const outline = useMemo(() => JSON.stringify(outlineOf(picture)), [picture]);
  const positions = useMemo(() => positionsOf(JSON.parse(outline) as Outline), [outline]);
  const selectedCard = cards.find((card) => holds(card, selected));
  const [nodes, setNodes] = useState(() => nodesOf(cards, positions, selected, []));
  useEffect(() => setNodes((earlier) => nodesOf(cards, positions, selected, earlier)), [cards, positions, selected]);
  const edges = useMemo(() => edgesOf(links, selectedCard?.id, selected), [links, selectedCard?.id, selected]);
  const [isFar, setFar] = useState(false);
  const frame = useRef<HTMLDivElement>(null);
  useFraming(frame, cards, positions, selectedCard);

  const latest = useRef({ onSelect, editing });
  useEffect(() => void (latest.current = { onSelect, editing }));
  const actions = useMemo<CardActions>(
    () => ({
      select: (id) => latest.current.onSelect(id),
      add: (card, port) => latest.current.editing?.add(card, port),
    }),
    [],
  );

  const change = (changes: NodeChangeset<CardNode>): void => {
    // What is selected is for the page to say.
    for (const each of changes.getByType("select")) changes.remove(each);
    setNodes((earlier) => changes.applyTo(earlier));
    const moved = changes
      .getByType("position")
      .flatMap((each) => (!each.dragging && each.position ? [[each.id, rounded(each.position)] as const] : []));
    if (moved.length > 0) editing?.move(new Map([...positions, ...moved]));
  };
  const press = ({ key, target }: KeyboardEvent): void => {
    const element = target as HTMLElement;
    if (element.matches("input, button")) return;
    const focused = element.matches(".react-flow__node") ? element.dataset.id : undefined;
    const link = links.find((each) => linkId(each) === selected);
    if (key === "Escape") onSelect(undefined);
    if (focused && (key === "Enter" || key === " ")) {
      // The first press selects, and the second goes on to the panel.
      if (focused === selected) document.querySelector<HTMLElement>("aside.panel")?.focus();
      else onSelect(focused);
    }
    if (key !== "Delete" && key !== "Backspace") return;
    if (link) editing?.unlink(link);
    else if (focused ?? selected) editing?.remove((focused ?? selected) as string);
  };
  const drop = (event: DragEvent): void => {
    const type = event.dataTransfer.getData(DRAGGED_TYPE);
    const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
    if (type) editing?.drop(type, rounded({ x: x - CARD.width / 2, y: y - CARD.head / 2 }), positions);
  };

  return (
    <div
      ref={frame}
      className="canvas"
      data-far={isFar}
      data-dense={links.length > 4 * LARGE}
      tabIndex={-1}
      onKeyDown={press}
      onDrop={drop}
      onDragOver={(event) => editing && event.preventDefault()}
    >
      <Actions value={actions}>
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          onNodesChange={change}
          onNodeClick={(_, { id }) => onSelect(id)}
          onNodeDoubleClick={(_, { id }) => onOpen?.(id)}
          onEdgeClick={(_, { id }) => editing && onSelect(id)}
          onMove={(_, { zoom }) => setFar(zoom < FAR)}
          onPaneClick={() => onSelect(undefined)}
          onConnect={({ source, sourceHandle, target, targetHandle }) =>
            editing?.connect({ from: source, fromPort: sourceHandle ?? "", to: target, toPort: targetHandle ?? "" })
          }
          nodesDraggable={editing !== undefined}
          nodesConnectable={editing !== undefined}
          elevateEdgesOnSelect={false}
          zoomOnDoubleClick={false}
          deleteKeyCode={null}
          panActivationKeyCode={null}
          connectionRadius={36}
          minZoom={0.04}
          maxZoom={1.5}
        >
          <Background gap={20} />
          <Controls showInteractive={false} />
          {cards.length > LARGE && (
            <MiniMap<CardNode> pannable zoomable nodeClassName={({ data }) => `is-${data.card.status}`} />
          )}
          {cards.length > LARGE && <Finder picture={picture} onFind={onSelect} />}
        </ReactFlow>
      </Actions>
      {children}
    </div>
  );
}

const rounded = ({ x, y }: Point): Point => ({ x: Math.round(x), y: Math.round(y) });

function Finder({ picture, onFind }: { picture: Picture; onFind: (id: string) => void }): ReactNode {
  const id = useId();
  const all = picture.cards.flatMap((card) => [card, ...(card.members ?? [])]);
  const find = (text: string, isWhole: boolean): void => {
    const found =
      all.find((each) => each.id === text) ??
      (isWhole ? undefined : all.find((each) => `${each.id} ${each.title}`.toLowerCase().includes(text.toLowerCase())));
    if (found) onFind(found.id);
  };
  return (
    <Panel position="top-left">
      <input
        type="search"
        aria-label="Find on the canvas"
        placeholder={`Find among ${all.length}`}
        list={id}
        onChange={({ target }) => find(target.value, true)}
        onKeyDown={({ key, currentTarget }) => key === "Enter" && find(currentTarget.value, false)}
      />
      <datalist id={id}>
        {all.map((each) => (
          <option key={each.id} value={each.id} label={each.title} />
        ))}
      </datalist>
    </Panel>
  );
}
