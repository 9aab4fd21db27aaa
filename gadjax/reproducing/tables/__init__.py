"""Every table that `gadjax reproduce` makes, by its name."""

from gadjax.reproducing.design import TableDesign
from gadjax.reproducing.tables import cafe, group_transformer, own

TABLES: dict[str, TableDesign] = {
    "cafe/table2": cafe.TABLE_2,
    "cafe/table3": cafe.TABLE_3,
    "cafe/table4": cafe.TABLE_4,
    "cafe/table5": cafe.TABLE_5,
    "cafe/table6": cafe.TABLE_6,
    "cafe/table7": cafe.TABLE_7,
    "cafe/table_s3": cafe.TABLE_S3,
    "group_transformer/table2": group_transformer.TABLE_2,
    "group_transformer/table3": group_transformer.TABLE_3,
    "group_transformer/table4": group_transformer.TABLE_4,
    "group_transformer/noise": group_transformer.NOISE,
    "group_transformer/dropped": group_transformer.DROPPED,
    "gadjax/demo": own.DEMO,
    "gadjax/demo_hard": own.HARD_DEMO,
    "gadjax/jrdb_par": own.MULTI_LABEL,
    "gadjax/social_cad_folds": own.SOCIAL_CAD_FOLDS,
    "gadjax/jrdb_act_folds": own.JRDB_ACT_FOLDS,
}
