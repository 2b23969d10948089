package instance

import (
	"context"
	"log/slog"
	"time"

	"github.com/zapflow/zapflow/runtime/core/conversations"
	"github.com/zapflow/zapflow/runtime/core/delivery"
	"github.com/zapflow/zapflow/runtime/providers/linked/keystore"
	"github.com/zapflow/zapflow/runtime/store"
)

// migrations run in this order when an instance opens. A package declares its own; add it at the end.
var migrations = []store.Migration{
	keystore.SessionsToCBOR,
	keystore.SenderKeysToCBOR,
	delivery.AsideToTimers,
	conversations.ClearLatest,
	conversations.FromEvents,
	conversations.NameContacts,
	conversations.NameGroups,
}

const progressEvery = 2 * time.Second

func migrate(ctx context.Context, db *store.DB, log *slog.Logger) error {
	shown := time.Now()
	return db.Migrate(ctx, migrations, func(p store.MigrationProgress) {
		switch {
		case p.Finished && p.Rows > 0:
			log.Info("migrated the stored data", "migration", p.Name, "rows", p.Rows)
		case time.Since(shown) >= progressEvery:
			shown = time.Now()
			log.Info("migrating the stored data", "migration", p.Name, "rows", p.Rows)
		}
	})
}
