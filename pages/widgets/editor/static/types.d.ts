// The shapes that the modules share. Offsets are code points, end exclusive, as in Python.

type Pair = [number, number];
type Extent = { start: number; end: number };
type Status = "draft" | "done" | "skipped";
type Progress = Status | "to do";

// From payloads.py.
interface Label {
  id: number;
  name: string;
  title: string;
  guidelines: string;
  values: string[];
  numeric: boolean;
  pairs: [string, string][];
  colour: string;
}
interface TaskData {
  id: number;
  kind: "answers" | "entities" | "classes" | "codes";
  guidelines: string;
  several: boolean;
  labels: Label[];
  labelCount: number;
  relationTypes: Label[];
}
type Span = Extent & { id: string; label: number; value: string | null; fragments: Pair[] };
type Link = { head: string; tail: string; label: number };
type Marks = { spans: Span[]; no_answer: number[]; relations: Link[]; classes: number[] };
type Work = Marks & { status: Status };
interface SheetData {
  key: number;
  id: string;
  text: string;
  split: string | null;
  sections: (Extent & { title: string })[];
  questions: number[];
  labels: Label[];
  revision: number | null;
  work: Work;
}
type Sheet = Omit<SheetData, "text"> & {
  text: import("./text.js").ReportText;
  // The numbers that the server has read, by "start:end".
  numbers: Map<string, string | null>;
};

// As annotations/store/edits.py reads it.
type Change = { status: Status; add: Marks; remove: Marks };
type Edit = Change & {
  operation: string;
  task: number;
  report: number;
  revision: number | null;
  follows: string | null;
};

// What a ReportView draws.
type DrawnSpan = Extent & { id: string; fragments: Pair[]; title: string; detail: string; colour: string };
type DrawnLink = { id: string; head: string; tail: string; title: string };
type Layer = { spans: DrawnSpan[]; links: DrawnLink[] };
type Box = { row: number; left: number; right: number };

type Component<Data> = { parentElement: ShadowRoot; data: Data };
type Editor = import("./editor.js").Editor;
