import { Fragment } from "react";

import { Card } from "../components/Card";
import { Disclosure } from "../components/Disclosure";
import "./MethodCard.css";
import { Report } from "./report";

/** The target, the workload and the clock, so that the figures can be judged and made again. */
export function MethodCard({ report }: { report: Report }): JSX.Element {
  const { heading, omitted, summary } = report;
  const note =
    omitted.length > 0 &&
    `Left out to keep this page small: ${omitted.join(", ")}. The JSON summary has them.`;
  return (
    <Card title="How it was measured" note={note}>
      <dl className="method">
        {heading.map(({ label, text }, index) => (
          <Fragment key={index}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </Fragment>
        ))}
      </dl>
      {Boolean(summary.run.spec) && (
        <Disclosure summary="The spec">
          <pre>{JSON.stringify(summary.run.spec, null, 2)}</pre>
        </Disclosure>
      )}
    </Card>
  );
}
