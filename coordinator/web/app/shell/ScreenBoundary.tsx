import { Component, ReactNode } from "react";

import { messageOf } from "../api/client";
import { EmptyState } from "../controls/EmptyState";

interface State {
  failure?: string;
}

/** A screen that throws leaves a message and the navigation, and not a blank page. */
export class ScreenBoundary extends Component<{ children: ReactNode }, State> {
  state: State = {};

  static getDerivedStateFromError(cause: unknown): State {
    return { failure: messageOf(cause) };
  }

  render(): ReactNode {
    if (this.state.failure === undefined) return this.props.children;
    return (
      <section role="alert">
        <EmptyState title="This screen cannot be drawn">
          {this.state.failure}. If serve has been upgraded, reload the page.
        </EmptyState>
      </section>
    );
  }
}
