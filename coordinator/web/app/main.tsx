// The web app of `ttfleet serve`.
import { createRoot } from "react-dom/client";

import "../style/base.css";
import "../components/Card.css";
import "./controls/controls.css";
import { App } from "./shell/App";

const root = document.createElement("div");
document.querySelector("main")?.replaceWith(root);
createRoot(root).render(<App />);
