//! Runs a GraphQL query as GitHub does: it gives only what is asked for, pages every list, and works
//! out what the query costs.

use std::cell::RefCell;
use std::collections::HashMap;

use graphql_parser::query::{
    self as ast, Definition, Field, OperationDefinition, Selection, SelectionSet, TypeCondition,
};
use serde_json::{Map, Value, json};

/// The fields that may not be null, among those that a test withholds.
const NON_NULL: [&str; 5] = [
    "associatedPullRequests",
    "comments",
    "mergeable",
    "reviewThreads",
    "timelineItems",
];

/// Gives a field of `parent`, by its name and arguments. A list comes whole. `Err` withholds it.
pub type Resolve<'a> = &'a dyn Fn(&Value, &str, &Value) -> Result<Value, &'static str>;

pub struct Query<'a> {
    pub name: &'a str,
    root: SelectionSet<'a, &'a str>,
    fragments: HashMap<&'a str, ast::FragmentDefinition<'a, &'a str>>,
    variables: Map<String, Value>,
    errors: RefCell<Vec<Value>>,
}

impl<'a> Query<'a> {
    /// Fails with what GitHub refuses before it runs a query.
    pub fn parse(body: &'a Value) -> Result<Self, String> {
        let text = body["query"].as_str().unwrap_or_default();
        let document = ast::parse_query::<&str>(text).map_err(|error| error.to_string())?;
        let (mut operation, mut fragments) = (None, HashMap::new());
        for definition in document.definitions {
            match definition {
                Definition::Operation(OperationDefinition::Query(query)) => operation = Some(query),
                Definition::Operation(_) => return Err("Only queries are answered".to_owned()),
                Definition::Fragment(fragment) => drop(fragments.insert(fragment.name, fragment)),
            }
        }
        let operation = operation.ok_or("No operation")?;
        let mut query = Self {
            name: operation.name.unwrap_or_default(),
            root: operation.selection_set,
            fragments,
            variables: Map::new(),
            errors: RefCell::default(),
        };
        let invalid = |name: &str| format!("Variable ${name} was provided invalid value");
        let mut given = body["variables"].as_object().cloned().unwrap_or_default();
        for declared in &operation.variable_definitions {
            let default = declared
                .default_value
                .as_ref()
                .map(|value| query.value(value));
            let value = given.remove(declared.name).or(default).unwrap_or_default();
            let is_oid =
                |sha: &str| sha.len() == 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
            let is_valid = match declared.var_type.to_string().as_str() {
                "GitObjectID!" => value.as_str().is_some_and(is_oid),
                "String!" => value.is_string(),
                _ => true,
            };
            if !is_valid {
                return Err(invalid(declared.name));
            }
            query.variables.insert(declared.name.to_owned(), value);
        }
        given
            .keys()
            .next()
            .map_or(Ok(query), |name| Err(invalid(name)))
    }

    /// In points: a hundredth of the lists that it would fetch if each were full, and at least 1.
    pub fn cost(&self) -> u64 {
        ((self.lists_in(&self.root) + 50) / 100).max(1)
    }

    pub fn run(&self, resolve: Resolve) -> Value {
        let data = self.select(&json!({}), &self.root, &[], resolve);
        match self.errors.take() {
            errors if errors.is_empty() => json!({"data": data}),
            errors => json!({"data": data, "errors": errors}),
        }
    }

    fn lists_in(&self, set: &SelectionSet<'a, &'a str>) -> u64 {
        let of_field = |field: &Field<'a, &'a str>| {
            let inner = self.lists_in(&field.selection_set);
            page_size(&self.arguments(field)).map_or(inner, |size| 1 + size * inner)
        };
        self.fields(set, None).into_iter().map(of_field).sum()
    }

    /// Those that apply to an object of the type `kind`, or to any.
    fn fields<'s>(
        &'s self,
        set: &'s SelectionSet<'a, &'a str>,
        kind: Option<&str>,
    ) -> Vec<&'s Field<'a, &'a str>> {
        let mut fields = Vec::new();
        for selection in &set.items {
            let (condition, inner) = match selection {
                Selection::Field(field) => {
                    fields.extend(self.is_included(field).then_some(field));
                    continue;
                }
                Selection::InlineFragment(inline) => {
                    (inline.type_condition.as_ref(), &inline.selection_set)
                }
                Selection::FragmentSpread(spread) => {
                    let fragment = &self.fragments[spread.fragment_name];
                    (Some(&fragment.type_condition), &fragment.selection_set)
                }
            };
            if condition
                .zip(kind)
                .is_none_or(|(TypeCondition::On(wanted), kind)| *wanted == kind)
            {
                fields.extend(self.fields(inner, kind));
            }
        }
        fields
    }

    fn is_included(&self, field: &Field<'a, &'a str>) -> bool {
        let mut directives = field.directives.iter();
        directives.all(|each| self.value(&each.arguments[0].1) == (each.name == "include"))
    }

    fn select(
        &self,
        parent: &Value,
        set: &SelectionSet<'a, &'a str>,
        path: &[Value],
        resolve: Resolve,
    ) -> Value {
        let below = |step: Value| [path, &[step]].concat();
        if set.items.is_empty() || parent.is_null() {
            return parent.clone();
        }
        if let Value::Array(items) = parent {
            let items = items.iter().enumerate();
            return items
                .map(|(index, item)| self.select(item, set, &below(index.into()), resolve))
                .collect();
        }
        // The check against the schema needs the type of whatever may have several.
        let kind = parent["__typename"].as_str();
        let mut answer = kind.map_or(json!({}), |kind| json!({"__typename": kind}));
        let fields = self.fields(set, kind);
        for field in &fields {
            let (key, arguments) = (field.alias.unwrap_or(field.name), self.arguments(field));
            let path = below(key.into());
            // A field that is asked for twice has the fields of both.
            let mut merged = field.selection_set.clone();
            let namesakes = fields
                .iter()
                .filter(|other| other.alias.unwrap_or(other.name) == key);
            merged.items = namesakes
                .flat_map(|other| other.selection_set.items.clone())
                .collect();
            answer[key] = match resolve(parent, field.name, &arguments) {
                Ok(value) => self.select(&page(value, &arguments), &merged, &path, resolve),
                Err(message) => {
                    let error = json!({"type": "FORBIDDEN", "path": path, "message": message});
                    self.errors.borrow_mut().push(error);
                    if NON_NULL.contains(&field.name) {
                        return Value::Null;
                    }
                    Value::Null
                }
            };
        }
        answer
    }

    fn arguments(&self, field: &Field<'a, &'a str>) -> Value {
        let arguments = field.arguments.iter();
        arguments
            .map(|(name, value)| (*name, self.value(value)))
            .collect()
    }

    fn value(&self, value: &ast::Value<'a, &'a str>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables[*name].clone(),
            ast::Value::Int(number) => number.as_i64().into(),
            ast::Value::Boolean(truth) => (*truth).into(),
            ast::Value::String(text) => text.as_str().into(),
            ast::Value::Enum(name) => (*name).into(),
            ast::Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            _ => Value::Null,
        }
    }
}

fn page_size(arguments: &Value) -> Option<u64> {
    let size = arguments["first"].as_u64().or(arguments["last"].as_u64())?;
    assert!((1..=100).contains(&size), "GitHub refuses pages of {size}");
    Some(size)
}

/// The part of `list` that the arguments ask for, if they ask for a part.
fn page(list: Value, arguments: &Value) -> Value {
    let Some(size) = page_size(arguments) else {
        return list;
    };
    let (items, size) = (
        list.as_array().map_or(&[][..], Vec::as_slice),
        usize::try_from(size).unwrap(),
    );
    let start = if arguments["last"].is_null() {
        let after = arguments["after"]
            .as_str()
            .map_or(0, |cursor| cursor.parse().unwrap());
        items.len().min(after)
    } else {
        items.len().saturating_sub(size)
    };
    let end = items.len().min(start + size);
    json!({
        "totalCount": items.len(), "nodes": items[start..end],
        "pageInfo": {"hasNextPage": end < items.len(), "hasPreviousPage": start > 0, "endCursor": end.to_string()},
    })
}
