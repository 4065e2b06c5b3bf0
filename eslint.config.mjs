const BROWSER = [
  ...["document", "fetch", "getComputedStyle", "location", "matchMedia", "performance"],
  ...["sessionStorage", "setTimeout", "clearTimeout", "Option", "URL", "URLSearchParams"],
];

export default [
  {
    files: ["coordinator/web/*.js"],
    languageOptions: {
      sourceType: "script",
      globals: Object.fromEntries(BROWSER.map((name) => [name, "readonly"])),
    },
    rules: {
      eqeqeq: "error",
      "max-lines-per-function": ["error", 30],
      "max-statements-per-line": ["error", { max: 1 }],
      "no-dupe-keys": "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-undef": "error",
      "no-unreachable": "error",
      "no-unused-vars": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
          property,
          message: "Names and server messages must stay text.",
        })),
      ],
    },
  },
];
