import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type checker knows the browser's names.
  { files: ["assets/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off", eqeqeq: "error" } },
];
