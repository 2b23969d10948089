// Package wire is the server's end of WhatsApp's transport: a websocket, the Noise handshake and binary nodes.
package wire

import (
	"go.mau.fi/util/exerrors"
	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/types"
	"google.golang.org/protobuf/proto"
)

type (
	// Node is an element of a stanza.
	Node = binary.Node
	// Attrs are a node's attributes. Empty strings are left off the wire.
	Attrs = binary.Attrs
)

// El builds a node with children.
func El(tag string, attrs Attrs, children ...Node) Node {
	if len(children) == 0 {
		return Node{Tag: tag, Attrs: attrs}
	}
	return Node{Tag: tag, Attrs: attrs, Content: children}
}

// Leaf builds a node that holds bytes.
func Leaf(tag string, attrs Attrs, content []byte) Node {
	return Node{Tag: tag, Attrs: attrs, Content: content}
}

// Attr returns a text attribute, or "".
func Attr(n Node, key string) string {
	value, _ := n.Attrs[key].(string)
	return value
}

// JID returns an address attribute, or the empty JID.
func JID(n Node, key string) types.JID {
	value, _ := n.Attrs[key].(types.JID)
	return value
}

// Child returns the descendant at a path of tags.
func Child(n Node, path ...string) (Node, bool) { return n.GetOptionalChildByTag(path...) }

// Has reports whether there is a descendant at a path of tags.
func Has(n Node, path ...string) bool {
	_, ok := Child(n, path...)
	return ok
}

// Children returns the children of the descendant at a path of tags.
func Children(n Node, path ...string) []Node {
	if child, ok := Child(n, path...); ok {
		return child.GetChildren()
	}
	return nil
}

// Bytes returns the content of the descendant at a path of tags.
func Bytes(n Node, path ...string) []byte {
	if child, ok := Child(n, path...); ok {
		content, _ := child.Content.([]byte)
		return content
	}
	return nil
}

// Marshal encodes a node that the simulator built, which cannot fail.
func Marshal(n Node) []byte { return exerrors.Must(binary.Marshal(n)) }

// Proto encodes a protobuf that the simulator built or has already parsed, which cannot fail.
func Proto(m proto.Message) []byte { return exerrors.Must(proto.Marshal(m)) }
