package api

import (
	"cmp"
	"encoding/json/jsontext"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/trilha-audit/trilha"
)

func (c *call) openAPI() error {
	document, err := openAPIDocument()
	if err != nil {
		return err
	}
	return c.send(jsonType, document)
}

var openAPIDocument func() ([]byte, error)

// The routes name the handler that serves the document, so a plain initialiser would be a cycle.
func init() {
	openAPIDocument = sync.OnceValues(func() ([]byte, error) { return describeAPI().MarshalJSON() })
}

const schemaPrefix = "#/components/schemas/"

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// schemaName tells apart the types whose names are clear only with their package's.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	return cmp.Or(map[string]string{
		"mask.Rule": "MaskingRule", "retention.Rule": "RetentionRule", "report.Report": "PersonalData", "trilha.Period": "AuthorityPeriod",
		"reconcile.Result": "Reconciliation", "reconcile.Period": "ReconciledPeriod", "reconcile.Source": "ReconciledSource", "reconcile.Jobs": "ReconciledJobs",
	}[t.String()], name)
}

func describeAPI() *huma.OpenAPI {
	huma.DefaultArrayNullable = false // An empty list is answered as [].
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Trilha", Version: "1", License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
			Description: "An audit trail for decisions made by people and AI agents. A token chooses its trail.",
		},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}},
	}
	for _, r := range routes() {
		document.AddOperation(describeRoute(r, schemas))
	}
	for name, schema := range schemas.Map() {
		if t := schemas.TypeFromRef(schemaPrefix + name); isInEvent(t, reflect.TypeFor[trilha.Event]()) {
			addEventRules(schema, t)
		}
	}
	return document
}

func isInEvent(t, part reflect.Type) bool {
	if part.Kind() == reflect.Slice {
		part = part.Elem()
	}
	return t == part || part.Kind() == reflect.Struct &&
		slices.ContainsFunc(reflect.VisibleFields(part), func(field reflect.StructField) bool { return isInEvent(t, field.Type) })
}

// addEventRules adds what huma does not read from tags: the forms of ids and
// decimals, and that null means absent.
func addEventRules(schema *huma.Schema, t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, isOptional := strings.Cut(field.Tag.Get("json"), ",omitzero")
		property := schema.Properties[name]
		switch field.Tag.Get("as") {
		case "id":
			cmp.Or(property.Items, property).MaxLength = new(trilha.MaxIDBytes)
		case "decimal":
			property.Pattern = `^-?[0-9]+(\.[0-9]+)?$`
		}
		switch {
		case !isOptional:
		case property.Ref != "":
			property.AnyOf, property.Ref = []*huma.Schema{{Ref: property.Ref}, {Type: "null"}}, ""
		case property.Enum != nil:
			property.Nullable, property.Enum = true, append(property.Enum, nil)
		default:
			property.Nullable = property.Type != ""
		}
	}
}

func describeRoute(r route, schemas huma.Registry) *huma.Operation {
	text := &huma.Schema{Type: huma.TypeString}
	op := &huma.Operation{
		Method: r.method, Path: r.path, OperationID: r.id, Summary: r.summary,
		Responses: map[string]*huma.Response{
			"200":     {Description: "Success.", Content: describeBody(r.gives, schemas)},
			"default": {Description: "A refusal or a failure.", Content: map[string]*huma.MediaType{problemType: describeBody(trilha.Problem{}, schemas)[jsonType]}},
		},
	}
	if r.needs != nil {
		op.Description, op.Security = "Needs the role "+r.needs.Holders()+".", []map[string][]string{{"token": {}}}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(r.path, -1) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: text})
	}
	for _, f := range r.params {
		param := &huma.Param{Name: f.Name, In: "query", Description: f.Help, Required: f.Name == "format", Schema: text}
		if f.Repeatable {
			param.Schema = &huma.Schema{Type: huma.TypeArray, Items: text}
		}
		op.Parameters = append(op.Parameters, param)
	}
	if r.takes != nil {
		content := describeBody(r.takes, schemas)
		_, isFile := r.takes.(mediaTypes)
		isRequired := isFile || r.method == http.MethodPut || len(schemas.SchemaFromRef(content[jsonType].Schema.Ref).Required) > 0
		op.RequestBody = &huma.RequestBody{Required: isRequired, Content: content}
	}
	if _, takesEvents := r.takes.(trilha.Event); takesEvents {
		content := op.RequestBody.Content
		one := content[jsonType].Schema
		content[jsonType].Schema = &huma.Schema{OneOf: []*huma.Schema{one, {Type: huma.TypeArray, Items: one, MinItems: new(1), MaxItems: new(trilha.MaxRequestEvents)}}}
		content[jsonLinesType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Description: "One event on each line."}}
	}
	return op
}

func describeBody(body any, schemas huma.Registry) map[string]*huma.MediaType {
	types, isOpaque := body.(mediaTypes)
	if !isOpaque {
		return map[string]*huma.MediaType{jsonType: {Schema: schemas.Schema(reflect.TypeOf(body), true, "")}}
	}
	content := map[string]*huma.MediaType{}
	for _, mediaType := range types {
		content[mediaType] = &huma.MediaType{}
	}
	return content
}
