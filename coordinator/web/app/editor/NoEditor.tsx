// The screens that stand in for the editor, while it loads or where it cannot be used.
import { ReactNode } from "react";

import { ApiError } from "../api/client";
import { CopyBlock } from "../controls/CopyBlock";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { Screen } from "../shell/Screen";

interface PendingProps {
  title: string;
  subject: string;
  error?: ApiError;
}

export function PendingEditor({ title, subject, error }: PendingProps): JSX.Element {
  return (
    <Screen title={title}>
      <Loaded resource={{ error }} subject={subject} height={480} isCards>
        {() => null}
      </Loaded>
    </Screen>
  );
}

interface Props {
  title: string;
  reason: string;
  /** A spec to read. */
  yaml?: string;
  /** What to do instead. */
  children: ReactNode;
}

export function NoEditor({ title, reason, yaml, children }: Props): JSX.Element {
  return (
    <Screen title={title}>
      <section>
        <EmptyState title={reason}>{children}</EmptyState>
        {yaml && <CopyBlock text={yaml} subject="the spec" />}
      </section>
    </Screen>
  );
}

export function ReadOnlyEditor({ title, yaml }: Pick<Props, "title" | "yaml">): JSX.Element {
  return (
    <NoEditor title={title} reason="This token is read-only" yaml={yaml}>
      Runs and schedules spend tokens, so they need the full token. Sign out, and sign in with that.
    </NoEditor>
  );
}
