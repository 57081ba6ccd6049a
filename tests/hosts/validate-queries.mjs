// Reads [[request, answer], ...] and prints what GitHub's published schema has against each:
// the query, its variables, its use of deprecated fields, and the shape of the fake's answer.
import { readFileSync } from "node:fs";
import { schema as published } from "@octokit/graphql-schema";
import * as graphql from "graphql";

const schema = graphql.buildClientSchema(published.json);
const rules = [...graphql.specifiedRules, graphql.NoDeprecatedCustomRule];

const faults = JSON.parse(readFileSync(0, "utf8")).flatMap(([{ query, variables }, answer]) => {
  const document = graphql.parse(query);
  const invalid = graphql.validate(schema, document, rules);
  if (invalid.length > 0) return invalid;
  // Some of GitHub's ids exceed the 32 bits that its schema gives them.
  const fieldResolver = (node, _, __, { path }) => (path.key === "databaseId" ? 1 : node[path.key]);
  const rootValue = answer.data;
  return graphql.executeSync({ schema, document, variableValues: variables, rootValue, fieldResolver }).errors ?? [];
});
for (const fault of faults) console.log(fault.message);
