// The form, the YAML and the estimate, for a new run, a new schedule or an edit of one.
import { ReactNode, useEffect, useRef } from "react";

import { Screen } from "../shell/Screen";
import "./Editor.css";
import { EstimateCard } from "./EstimateCard";
import { PlanCard } from "./PlanCard";
import { SpecForm } from "./SpecForm";
import { Original } from "./submitting";
import { Draft } from "./use_draft";
import { EditorContext, Offer, useEditorState } from "./use_editor";
import { YamlCard } from "./YamlCard";

interface Props {
  offer: Offer;
  initial: Draft;
  original?: Original;
  /** These are the screen's. Without a title, it says what the draft will become. */
  title?: string;
  parent?: { title: string; address: string };
  facts?: ReactNode;
  /** Cards above the form. */
  children?: ReactNode;
}

export function Editor({ offer, initial, original, children, ...screen }: Props): JSX.Element {
  const editor = useEditorState(offer, initial, original);
  const root = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (editor.refusals === 0) return;
    const faulty = root.current?.querySelector<HTMLElement>("[aria-invalid=true]:enabled");
    (faulty ?? root.current?.querySelector<HTMLElement>(".yaml-box textarea"))?.focus();
  }, [editor.refusals]);
  return (
    <Screen title={editor.isSchedule ? "New schedule" : "New run"} {...screen}>
      {children}
      <EditorContext.Provider value={editor}>
        <div ref={root} className="editor">
          <SpecForm />
          <div className="editor-side">
            <div>
              <EstimateCard />
            </div>
            <div className="editor-texts">
              <YamlCard />
              <PlanCard />
            </div>
          </div>
        </div>
      </EditorContext.Provider>
    </Screen>
  );
}
