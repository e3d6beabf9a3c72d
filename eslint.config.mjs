import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";

export default defineConfig([
  globalIgnores(["build*/", "**/*.er/"]),
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-var": "error",
      // Names from the target must stay text.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
  {
    // These files share one scope. tsc sees them together, and so it is what finds an unknown name.
    files: ["analyzer/page/script/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  {
    files: ["editors/vscode/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { Buffer: "readonly" } },
  },
  {
    files: ["testsuite/targets/**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { Buffer: "readonly", console: "readonly", process: "readonly" } },
  },
  {
    files: ["testsuite/**/*.{mjs,cjs}"],
    languageOptions: {
      globals: { console: "readonly", process: "readonly", document: "readonly", performance: "readonly", requestAnimationFrame: "readonly", setTimeout: "readonly", TextEncoder: "readonly" },
    },
  },
]);
