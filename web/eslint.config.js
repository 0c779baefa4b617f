import js from "@eslint/js";
import globals from "globals";

export default [
    js.configs.recommended,
    {
        rules: {
            eqeqeq: "error",
            "max-len": ["error", { code: 100 }],
            "no-shadow": "error",
            "prefer-const": "error",
            // Names from a trace must never be parsed as markup.
            "no-restricted-properties": [
                "error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
                    property,
                })),
            ],
        },
    },
    { files: ["web/src/**", "tests/report/**"], languageOptions: { globals: globals.browser } },
    { files: ["web/*.js", "tests/report/**"], languageOptions: { globals: globals.node } },
];
