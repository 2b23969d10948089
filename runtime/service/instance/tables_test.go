package instance_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Every table is in one of these lists. To erase a new one, give its part Forget (chats.Forgetter) if it has rows by
// chat, or Erase (chats.Eraser) if it has a person elsewhere too; list the part in keepers, and add it to the export.
var (
	// erased lose what they have of a person.
	erased = `
		events events.chat events.latest events.latest.of
		messages messages.copy messages.id
		search.pending search.batches search.words search.names.pending search.names.batches search.names.words
		media media.message media.queue media.trash
		wa.contacts wa.photos labels.chat wa.lists
		wa.names wa.chat_options wa.outgoing wa.polls wa.disappearing cloud.people
		outbox outbox.status outbox.resendable outbox.heard outbox.absent
		delivery delivery.state delivery.queue delivery.dead
		engine.traces engine.traces.long engine.noted engine.records engine.state engine.inbox engine.holds engine.batches engine.turns engine.questions
		engine.overdue engine.parked engine.interrupts engine.loops engine.handoffs
		campaigns.rows campaigns.message campaigns.run campaigns.reached
		inbox.chats inbox.notes inbox.views
		timers timers.name instance.erasures`

	// kept have a person's ids or keys, and none of their words. docs/privacy.md says why each stays.
	kept = `
		chats chats.alias outbox.optout messages.erased
		events.message events.roster wa.groups
		wa.identities wa.sessions wa.sender_keys wa.tokens wa.lids wa.secrets`

	// beyondReach may have something of a person that nothing marks as theirs. docs/privacy.md names them too.
	beyondReach = `engine wa.decrypted`

	// impersonal have nothing about a person: settings, counts, hashes and numbers.
	impersonal = `
		meta facts apps instances instances.deleted instance.on_cloud endpoints endpoints.secret endpoints.former
		engine.versions definitions definitions.code definitions.good definitions.needs
		figures figures.minutes usage usage.limits inbox.answers inbox.counts inbox.team
		knowledge.files knowledge.passages knowledge.vectors
		campaigns campaigns.plan campaigns.pending
		events.seen events.generations labels groups.created delivery.paused
		outbox.failed outbox.own_id outbox.key outbox.staged outbox.pace outbox.adds outbox.account
		engine.taken engine.unwanted engine.reasons engine.reasons.numbers engine.suspects engine.descendants
		wa.account wa.device wa.prekeys wa.sync_keys wa.sync wa.sync_macs wa.collections wa.history cloud.account`
)

func TestEveryTableIsCoveredByErasure(t *testing.T) {
	listed, declared := strings.Fields(erased+" "+kept+" "+beyondReach+" "+impersonal), declaredTables(t)
	for _, table := range slices.Sorted(maps.Keys(declared)) {
		if !slices.Contains(listed, table) {
			t.Errorf("the table %s of %s is in no list of tables_test.go: erase it, or say that it holds nothing personal", table, declared[table])
		}
	}
	for _, table := range listed {
		if declared[table] == "" {
			t.Errorf("the table %s is listed, and no longer exists", table)
		}
	}
}

// declaredTables finds each constant of the type store.Table and each call of store.Compressed, and gives its file.
func declaredTables(t *testing.T) map[string]string {
	tables := map[string]string{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "storetest") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if call, isCall := node.(*ast.CallExpr); isCall && types.ExprString(call.Fun) == "store.Compressed" {
				tables[must(strconv.Unquote(types.ExprString(call.Args[0])))] = path
			}
			spec, isValue := node.(*ast.ValueSpec)
			if !isValue || spec.Type == nil || !slices.Contains([]string{"store.Table", "Table"}, types.ExprString(spec.Type)) {
				continue
			}
			for _, value := range spec.Values {
				tables[must(strconv.Unquote(types.ExprString(value)))] = path
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return tables
}
