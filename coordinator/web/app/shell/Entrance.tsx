import { ReactNode } from "react";

import "./Entrance.css";
import { Logo } from "./Logo";

/** The page before the app can open. */
export function Entrance({ title, children }: { title: string; children: ReactNode }): JSX.Element {
  return (
    <main className="entrance">
      <section>
        <p className="logo">
          <Logo />
        </p>
        <h1>{title}</h1>
        {children}
      </section>
    </main>
  );
}
