import { createRequire } from "node:module";

// Unlike an import, this finds the parser through NODE_PATH, outside the repository.
const typescriptParser = createRequire(import.meta.url)("@typescript-eslint/parser");

const STAYS_TEXT = "Names and server messages must stay text.";

export default [
  {
    // tsc finds the undefined and the unused.
    files: ["coordinator/web/**/*.{ts,tsx}"],
    languageOptions: { parser: typescriptParser },
    rules: {
      eqeqeq: "error",
      "max-lines-per-function": ["error", 30],
      "max-statements-per-line": ["error", { max: 1 }],
      "no-dupe-keys": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-unreachable": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
          property,
          message: STAYS_TEXT,
        })),
      ],
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: STAYS_TEXT },
        { selector: "TSAnyKeyword", message: "Give it a type." },
        { selector: "TSNonNullExpression", message: "Handle the case that it is missing." },
      ],
    },
  },
];
