package otlp

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
)

// An object is part of an event in the making.
type object map[string]any

// maxPath leaves the dots beyond it in the last key.
const maxPath = 8

// put sets the member at a path of keys with dots between them, unless value is nil or "".
func (o object) put(path string, value any) {
	if value == nil || value == "" {
		return
	}
	keys := strings.SplitN(path, ".", maxPath)
	for _, key := range keys[:len(keys)-1] {
		o = o.at(key)
	}
	o[keys[len(keys)-1]] = value
}

// at makes a member an object. Any other value that it had is kept inside, as value.
func (o object) at(key string) object {
	member, ok := o[key].(object)
	if ok {
		return member
	}
	member = object{}
	var members map[string]jsontext.Value
	if text, ok := o[key].(jsontext.Value); ok && json.Unmarshal(text, &members) == nil {
		for name, value := range members {
			member[name] = value
		}
	} else {
		member.put("value", o[key])
	}
	o[key] = member
	return member
}
