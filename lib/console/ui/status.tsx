import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CircleStop,
  CircleX,
  Clock,
  LoaderCircle,
  ThumbsDown,
  TriangleAlert,
} from "lucide-react";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { StepStatus } from "../../core/definition/outcomes.ts";

export type Status = StepStatus | "QUEUED";

/** Each has a shape of its own, so that none rests on its colour. */
const ICONS: Record<Status, LucideIcon> = {
  OK: CircleCheck,
  WARNING: TriangleAlert,
  KO: ThumbsDown,
  ERROR: CircleX,
  SKIPPED: CircleMinus,
  BLOCKED: Ban,
  WAITING: CircleDashed,
  QUEUED: Clock,
  RUNNING: LoaderCircle,
  CANCELLED: CircleStop,
};

export function StatusIcon({ status, size = 16 }: { status: Status; size?: number }): ReactNode {
  const Icon = ICONS[status];
  return <Icon size={size} className={`status-icon is-${status}`} aria-hidden />;
}

export function StatusTag({ status }: { status: Status }): ReactNode {
  return (
    <span className={`tag is-${status}`}>
      <StatusIcon status={status} size={14} />
      {status}
    </span>
  );
}
