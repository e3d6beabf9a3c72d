// Prints, as JSON, the types that the protocol's package declares. TypeScript's own parser reads them.
// usage: node shapes.mjs
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import ts from "typescript";

const path = createRequire(import.meta.url).resolve("@vscode/debugprotocol/lib/debugProtocol.d.ts");
const file = ts.createSourceFile(path, readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);

function shapeOfObject(node) {
  const index = node.members.find(ts.isIndexSignatureDeclaration);
  const members = node.members.filter(ts.isPropertySignature);
  return {
    bases: (node.heritageClauses ?? []).flatMap((clause) => clause.types.map((base) => base.getText())),
    members: Object.fromEntries(members.map((member) => [member.name.getText(), { optional: Boolean(member.questionToken), type: shapeOf(member.type) }])),
    others: index && shapeOf(index.type),
  };
}

// A keyword or the name of a type is given as a string.
function shapeOf(node) {
  if (ts.isInterfaceDeclaration(node) || ts.isTypeLiteralNode(node)) {
    return shapeOfObject(node);
  }
  if (ts.isTypeAliasDeclaration(node) || ts.isParenthesizedTypeNode(node)) {
    return shapeOf(node.type);
  }
  if (ts.isUnionTypeNode(node)) {
    return { choices: node.types.map(shapeOf) };
  }
  if (ts.isArrayTypeNode(node)) {
    return { items: shapeOf(node.elementType) };
  }
  return ts.isLiteralTypeNode(node) && ts.isStringLiteral(node.literal) ? { literal: node.literal.text } : node.getText();
}

const declarations = file.statements.find(ts.isModuleDeclaration).body.statements;
console.log(JSON.stringify(Object.fromEntries(declarations.map((node) => [node.name.text, shapeOf(node)]))));
