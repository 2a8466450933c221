use serde_json::json;

use super::Catalog;

impl Default for Catalog {
    fn default() -> Self {
        let missions = json!([
            {
                "id": "open_app",
                "title": { "ja": "アプリを開く", "en": "Open the app" },
                "coins": 1,
                "count": { "daily": { "action": "open_app" } },
            },
            {
                "id": "check_feature",
                "title": { "ja": "特集をチェックする", "en": "Check today's feature" },
                "coins": 1,
                "count": { "daily": { "action": "check_feature" } },
            },
            {
                "id": "view_new_items",
                "title": { "ja": "新着商品を3つ見る", "en": "View 3 new items" },
                "coins": 1,
                "target": 3,
                "count": { "daily": {
                    "action": "view_item",
                    "where": { "is_new": true },
                    "distinct": "item_id",
                } },
            },
            {
                "id": "purchase_10",
                "title": { "ja": "10回購入する", "en": "Make 10 purchases" },
                "coins": 10,
                "target": 10,
                "count": { "sql": {
                    "database": "shop",
                    "query": "SELECT COUNT(DISTINCT order_id) FROM purchases WHERE user_id = :user_id",
                    "user_id_type": "integer",
                } },
            },
            {
                "id": "cheer_10",
                "title": { "ja": "10回応援する", "en": "Cheer 10 times" },
                "coins": 10,
                "target": 10,
                "count": { "lambda": { "function": "cheer-count" } },
            },
        ]);
        serde_json::from_value(missions).expect("the default catalog is valid")
    }
}
