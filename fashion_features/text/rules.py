"""The built-in cleaning rules. A store copies them on its first run, so a change here strands no model.

Each is a regular expression in the syntax of Rust's `regex`. It ignores case, and sees text after NFKC.
"""

_ADVERT = (
    r"送料無料|送料込み?|即納|即日発送|あす楽(?:対応)?|メール便(?:可|不可|対応)?|ポイント\d+倍|\d+%\s?OFF"
)

RULES = {
    # What these match is removed.
    "phrases": [
        r"\bfunction\s*\w*\([^()]*\)\s*\{[^{}]*\}",  # what is left of a script whose tags were stripped
        r"https?://[!-~]+",
        r"[a-z0-9._+-]+@[a-z0-9-]+\.[a-z0-9.-]*[a-z]",
        rf"【[^【】\n]{{0,12}}(?:{_ADVERT}|予約|SALE|セール|再入荷|返品|クーポン)[^【】\n]{{0,12}}】",
        _ADVERT,
        r"(?m)^\s*[【■\[]?(?:アイテム|商品)説明[】■\]:]?",
        r"\bfree (?:shipping|delivery|returns)(?: (?:and|&) (?:free )?returns)?(?: on (?:all )?orders)?"
        r"(?: over \p{Sc}?\d+)?[.!]?",
        r"[◆◇■□★☆●○◎▼▽▲△♪♫♡♥❤]+",
    ],
    # A sentence in which one of these matches is removed...
    "sentences": [
        r"ご了承|ご容赦|ご理解(?:ください|下さい|の(?:上|うえ|程|ほど))",
        r"お?問い?合わ?せ|ご不明な点|クライアント(?:サービス|アドバイザー)|カスタマー(?:サービス|サポート)",
        r"返品|返金|キャンセル(?:は|不可|でき)|(?:サイズ|商品の?)交換",
        r"発送|配送|送料|お届け(?:予定|日|時期|まで)|納期|営業日|代金?引換?|入荷(?:状況|予定|時期)",
        r"先行(?:予約|受注|発売|販売)|予約(?:商品|販売|受付)|プレオーダー|発売(?:予定|時期|を予定|に先駆け)",
        r"(?:詳細|詳しく)は\s*(?:こちら|コチラ)|お気に入り登録",
        r"(?:モニター|パソコン|ディスプレイ|ブラウザ|照明|撮影).*(?:異な|違って|違い|誤差)",
        r"(?:画像|写真).*ご(?:参照|確認)|(?:画像|写真)(?:の商品)?はサンプル",
        r"\b(?:ships|shipped|dispatched|delivered) (?:with)?in \d|\b(?:business|working) days\b",
        r"\b(?:returns?|shipping|refund) policy\b|\bcontact (?:us|our)\b|\bclick here\b",
        r"\bcolou?rs? may (?:vary|differ)\b.*\b(?:screen|monitor|display|lighting)",
    ],
    # ...unless it also says what the item is made of.
    "keep": [
        r"(?:綿|麻|毛|絹|革|コットン|ウール|リネン|シルク|カシミ[ヤア]|レザー|ポリエステル|ナイロン|レーヨン|アクリル"
        r"|cotton|wool|linen|silk|cashmere|polyester|nylon|viscose)[\s:]*\d+\s?%",
        r"\d+\s?%\s?(?:cotton|wool|linen|silk|cashmere|leather|polyester|nylon|viscose)",
    ],
}
