
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!50503 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `stream` varbinary(512) NOT NULL,
  `position` bigint NOT NULL,
  `state` varbinary(32) NOT NULL,
  `aside` tinyint(1) NOT NULL,
  `attempts` bigint NOT NULL,
  `reason` longblob,
  `retry_at` datetime(6) DEFAULT NULL,
  `failed_at` datetime(6) DEFAULT NULL,
  `early_turn` bigint NOT NULL,
  `excuse` varbinary(32) DEFAULT NULL,
  `unclaimed_at` datetime(6) DEFAULT NULL,
  `letter_at` datetime(6) DEFAULT NULL,
  `received_at` datetime(6) NOT NULL,
  `topic` varbinary(512) NOT NULL,
  `event_id` varbinary(512) NOT NULL,
  `event_type` longblob,
  `aggregate_id` longblob,
  `sequence` bigint DEFAULT NULL,
  `previous` longblob,
  `occurred_ms` bigint DEFAULT NULL,
  `record_partition` int NOT NULL,
  `record_offset` bigint NOT NULL,
  `record_key` longblob,
  `record_value` longblob,
  `record_headers` longblob NOT NULL,
  `sequence_or_none` bigint GENERATED ALWAYS AS (coalesce(`sequence`,-(1))) STORED,
  `in_line` tinyint(1) GENERATED ALWAYS AS (((`aside` = 0) or (`state` not in (_utf8mb4'dead',_utf8mb4'late')))) STORED,
  PRIMARY KEY (`id`),
  UNIQUE KEY `by_event` (`event_id`,`topic`,`stream`,`sequence_or_none`),
  KEY `by_line` (`in_line`,`stream`,`position`,`id`),
  KEY `by_letter` (`letter_at`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `billing_inbox` (`id`, `stream`, `position`, `state`, `aside`, `attempts`, `reason`, `retry_at`, `failed_at`, `early_turn`, `excuse`, `unclaimed_at`, `letter_at`, `received_at`, `topic`, `event_id`, `event_type`, `aggregate_id`, `sequence`, `previous`, `occurred_ms`, `record_partition`, `record_offset`, `record_key`, `record_value`, `record_headers`) VALUES (1,0x6F726465722F6F726465722F63,2,0x7061726B6564,0,0,0x776169747320666F722073657175656E63652031206F6E2073746F7265642E6F726465722E706C616365642C2077697468206E6F7468696E672068616E646C656420796574,NULL,NULL,0,NULL,NULL,NULL,'2026-12-26 09:33:18.415107',0x73746F7265642E6F726465722E70616964,0x30316132623162322D383861662D373031322D623735332D333231333734306134303330,0x50616964,0x63,2,0x7B2273746F7265642E6F726465722E706C61636564223A317D,1798277597362,0,0,0x63,0x7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231333734306134303330222C226576656E7454797065223A2250616964222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336325A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2263222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A322C2270726576696F7573223A7B2273746F7265642E6F726465722E706C61636564223A317D2C227061796C6F6164223A7B226F72646572223A2263222C226E6F7465223A22227D7D,0x5B5B226576656E744964222C2230316132623162322D383861662D373031322D623735332D333231333734306134303330225D2C5B226576656E7454797065222C2250616964225D5D);
INSERT INTO `billing_inbox` (`id`, `stream`, `position`, `state`, `aside`, `attempts`, `reason`, `retry_at`, `failed_at`, `early_turn`, `excuse`, `unclaimed_at`, `letter_at`, `received_at`, `topic`, `event_id`, `event_type`, `aggregate_id`, `sequence`, `previous`, `occurred_ms`, `record_partition`, `record_offset`, `record_key`, `record_value`, `record_headers`) VALUES (2,0x6F726465722F6F726465722F64,1,0x64656164,0,1,0x746865206F7264657220697320756E6B6E6F776E,NULL,'2026-12-26 09:33:18.426733',0,NULL,NULL,NULL,'2026-12-26 09:33:18.414180',0x73746F7265642E6F726465722E706C61636564,0x30316132623162322D383861662D373031322D623735332D333231343733303839313861,0x506C61636564,0x64,1,0x7B7D,1798277597362,0,1,0x64,0x7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231343733303839313861222C226576656E7454797065223A22506C61636564222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336325A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2264222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A312C2270726576696F7573223A7B7D2C227061796C6F6164223A7B226F72646572223A2264222C226E6F7465223A22227D7D,0x5B5B226576656E744964222C2230316132623162322D383861662D373031322D623735332D333231343733303839313861225D2C5B226576656E7454797065222C22506C61636564225D5D);
INSERT INTO `billing_inbox` (`id`, `stream`, `position`, `state`, `aside`, `attempts`, `reason`, `retry_at`, `failed_at`, `early_turn`, `excuse`, `unclaimed_at`, `letter_at`, `received_at`, `topic`, `event_id`, `event_type`, `aggregate_id`, `sequence`, `previous`, `occurred_ms`, `record_partition`, `record_offset`, `record_key`, `record_value`, `record_headers`) VALUES (3,0x6F726465722F6F726465722F64,2,0x7061726B6564,0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2026-12-26 09:33:18.415497',0x73746F7265642E6F726465722E70616964,0x30316132623162322D383861662D373031322D623735332D333231353661303030666662,0x50616964,0x64,2,0x7B2273746F7265642E6F726465722E706C61636564223A317D,1798277597363,0,1,0x64,0x7B226576656E744964223A2230316132623162322D383861662D373031322D623735332D333231353661303030666662222C226576656E7454797065223A2250616964222C226576656E7456657273696F6E223A312C226F636375727265644174223A22323032362D31322D32365430393A33333A31372E3336335A222C22736F75726365223A226F72646572222C2261676772656761746554797065223A226F72646572222C226167677265676174654964223A2264222C2274726163654964223A6E756C6C2C226163746F724964223A6E756C6C2C2273657175656E6365223A322C2270726576696F7573223A7B2273746F7265642E6F726465722E706C61636564223A317D2C227061796C6F6164223A7B226F72646572223A2264222C226E6F7465223A22227D7D,0x5B5B226576656E744964222C2230316132623162322D383861662D373031322D623735332D333231353661303030666662225D2C5B226576656E7454797065222C2250616964225D5D);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_compat` (
  `component` varbinary(64) NOT NULL,
  `version` int NOT NULL,
  `oldest_format` int NOT NULL,
  PRIMARY KEY (`component`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `billing_inbox_compat` VALUES (0x6F666673657473,1,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_cursors` (
  `stream` varbinary(512) NOT NULL,
  `progress` longblob NOT NULL,
  `wake_at` datetime(6) DEFAULT NULL,
  PRIMARY KEY (`stream`),
  KEY `by_wake` (`wake_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `billing_inbox_cursors` VALUES (0x6F726465722F6F726465722F61,0x7B22746F70696373223A7B2273746F7265642E6F726465722E706C61636564223A7B2273657175656E6365223A312C226964223A2230316132623162322D383861662D373031322D623735332D333231313532373337343962222C2274696D65223A313739383237373539373336307D7D7D,NULL);
INSERT INTO `billing_inbox_cursors` VALUES (0x6F726465722F6F726465722F63,0x7B7D,'2026-12-26 09:38:18.415107');
INSERT INTO `billing_inbox_cursors` VALUES (0x6F726465722F6F726465722F64,0x7B7D,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_joined` (
  `id` int NOT NULL,
  `joined_at` datetime(6) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_migrations` (
  `component` varbinary(64) NOT NULL,
  `version` int NOT NULL,
  PRIMARY KEY (`component`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `billing_inbox_migrations` VALUES (0x696E626F78,1);
INSERT INTO `billing_inbox_migrations` VALUES (0x6F666673657473,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_offsets` (
  `consumer_group` varbinary(2048) NOT NULL,
  `topic` varbinary(512) NOT NULL,
  `partition_id` int NOT NULL,
  `next_offset` bigint NOT NULL,
  `first_offset` bigint NOT NULL,
  `generation` bigint NOT NULL,
  `sought` tinyint(1) NOT NULL,
  `fingerprints` longblob NOT NULL,
  `stored_at` datetime(6) NOT NULL,
  PRIMARY KEY (`consumer_group`,`topic`,`partition_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_seen` (
  `event_id` varbinary(1024) NOT NULL,
  `topic` varbinary(512) NOT NULL,
  `seen_at` datetime(6) NOT NULL,
  `source` longblob,
  PRIMARY KEY (`event_id`,`topic`),
  KEY `by_time` (`seen_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_skips` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `skipped_at` datetime(6) NOT NULL,
  `gap` tinyint(1) NOT NULL,
  `decided_by` varbinary(32) NOT NULL,
  `stream` varbinary(512) NOT NULL,
  `topic` varbinary(512) NOT NULL,
  `event_id` varbinary(512) NOT NULL,
  `sequence` bigint DEFAULT NULL,
  `detail` longblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_types` (
  `topic` varbinary(512) NOT NULL,
  `event_type` varbinary(512) NOT NULL,
  `topic_has_handlers` tinyint(1) NOT NULL,
  `handled` tinyint(1) NOT NULL,
  `unhandled` bigint NOT NULL,
  `acknowledged` tinyint(1) NOT NULL DEFAULT '0',
  PRIMARY KEY (`topic`,`event_type`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_unread` (
  `topic` varbinary(512) NOT NULL,
  `partition_id` int NOT NULL,
  `cause` varbinary(32) NOT NULL,
  `first_offset` bigint NOT NULL,
  `end_offset` bigint NOT NULL,
  `noticed_at` datetime(6) NOT NULL,
  PRIMARY KEY (`topic`,`partition_id`,`cause`,`first_offset`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `billing_inbox_workers` (
  `instance` varbinary(512) NOT NULL,
  `worker` int NOT NULL,
  `counter` bigint NOT NULL DEFAULT '0',
  `running` longblob,
  `alive_at` datetime(6) NOT NULL,
  PRIMARY KEY (`instance`,`worker`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `effects` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `event` text,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `effects` VALUES (1,'a1');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox` (
  `id` binary(16) NOT NULL,
  `position` bigint NOT NULL AUTO_INCREMENT,
  `sequence` bigint DEFAULT NULL,
  `created_at` datetime(6) NOT NULL,
  `occurred_at` datetime(6) NOT NULL,
  `published_at` datetime(6) DEFAULT NULL,
  `event_version` bigint NOT NULL,
  `held` tinyint(1) NOT NULL DEFAULT '0',
  `discarded` tinyint(1) NOT NULL DEFAULT '0',
  `topic` varbinary(249) NOT NULL,
  `aggregate_type` varbinary(255) NOT NULL,
  `aggregate_id` varbinary(1024) NOT NULL,
  `partition_key` varbinary(1024) NOT NULL,
  `event_type` varbinary(255) NOT NULL,
  `previous` longblob,
  `actor_id` longblob,
  `traceparent` longblob,
  `tracestate` longblob,
  `headers` longblob,
  `extra` longblob,
  `payload` longblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `by_position` (`position`),
  KEY `by_state` (`published_at`,`held`,`position`)
) ENGINE=InnoDB AUTO_INCREMENT=9 DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox` VALUES (0x000000000000000000000000000000A2,8,2,'2026-12-26 09:33:18.723021','2026-01-02 03:04:05.678000',NULL,1,0,0,0x73746F7265642E6F726465722E70616964,0x6F72646572,0x61,0x61,0x50616964,0x7B2273746F7265642E6F726465722E706C61636564223A317D,0x74696C6C2033,0x30302D34626639326633353737623334646136613363653932396430653065343733362D303066303637616130626139303262372D3031,NULL,0x7B22726567696F6E223A226575227D,0x7B2274656E616E744964223A227437227D,0x7B226F72646572223A2261222C226E6F7465223A22636166C3A9205C7530303030227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B288AF7012B75332115273749B,1,1,'2026-12-26 09:33:17.360823','2026-12-26 09:33:17.360823','2026-12-26 09:33:17.434000',1,0,0,0x73746F7265642E6F726465722E706C61636564,0x6F72646572,0x61,0x61,0x506C61636564,0x7B7D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2261222C226E6F7465223A22227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B288AF7012B75332124D609115,2,1,'2026-12-26 09:33:17.361662','2026-12-26 09:33:17.361662',NULL,1,0,0,0x73746F7265642E6F726465722E706C61636564,0x6F72646572,0x63,0x63,0x506C61636564,0x7B7D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2263222C226E6F7465223A22227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B288AF7012B7533213740A4030,3,2,'2026-12-26 09:33:17.362272','2026-12-26 09:33:17.362272','2026-12-26 09:33:17.435000',1,0,0,0x73746F7265642E6F726465722E70616964,0x6F72646572,0x63,0x63,0x50616964,0x7B2273746F7265642E6F726465722E706C61636564223A317D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2263222C226E6F7465223A22227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B288AF7012B75332147308918A,4,1,'2026-12-26 09:33:17.362664','2026-12-26 09:33:17.362664','2026-12-26 09:33:17.437000',1,0,0,0x73746F7265642E6F726465722E706C61636564,0x6F72646572,0x64,0x64,0x506C61636564,0x7B7D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2264222C226E6F7465223A22227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B288AF7012B75332156A000FFB,5,2,'2026-12-26 09:33:17.363199','2026-12-26 09:33:17.363199','2026-12-26 09:33:17.439000',1,0,0,0x73746F7265642E6F726465722E70616964,0x6F72646572,0x64,0x64,0x50616964,0x7B2273746F7265642E6F726465722E706C61636564223A317D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2264222C226E6F7465223A22227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B289277782BBE2FFD0ECF3E04A,6,1,'2026-12-26 09:33:17.479863','2026-12-26 09:33:17.479863',NULL,1,1,0,0x73746F7265642E6F726465722E706C61636564,0x6F72646572,0x62,0x62,0x506C61636564,0x7B7D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2262222C226E6F7465223A2234346743424C59726A5541735657477446745A4C464C474555794F4C3474356F79534D494144704D7933446E6443776D524C41667442575166646A5841333468685650787143777979724E39533554317A5458555A574849616A4A4A755855334944695154726A637648445A5654307457744C72367A7A5649664E624B727149664F78373842413750315033657A64526B54634A534666366F364D735033626A47356A303352494538494849376B6B58787374396F4D6D7850643754665261656E566F6E596E58426876654B6D614A6878556A387751324450396174385A6D6648675951766831496538586E6468573171555A43634D4E59766E5A386A774F48594E5635636B754C735934656D3436457176344E54386C57663652494C4E39684B506D457951733152685A53327A32423069414E665238524E416B75353963746D704253713755594C4C4F626F4778387555364A546236754E35365841435A6D6C466D53614B6454414B44354653676C556A77725438375971667075343672587A6E4E39566C724B5462665662396B4D4F4769525048724F6B63314A7A6C5273686A344742387A5648644536717A426A6632626B6E343335315867664A7378683443365147324C3162336F345147344B79766E304630303263575473566A3145714535616A494E6E563165613569417353746630364A6F714F6D616E4E763857316F61746E776B58414B3575497A33497459686B5A58527047326D464A4357736251524A7235774E4B515A6C6B70666A4D7068376876354E424D736E7A467336634C4E4F4A4746663334424B336E4E6E696759566E704E72227D);
INSERT INTO `order_outbox` VALUES (0x01A2B1B28A0D7551A1A0F1CD3891FE12,7,2,'2026-12-26 09:33:17.709664','2026-12-26 09:33:17.709664',NULL,1,1,0,0x73746F7265642E6F726465722E70616964,0x6F72646572,0x62,0x62,0x50616964,0x7B2273746F7265642E6F726465722E706C61636564223A317D,NULL,NULL,NULL,NULL,NULL,0x7B226F72646572223A2262222C226E6F7465223A22227D);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox_blocked` (
  `aggregate_type` varbinary(1024) NOT NULL,
  `aggregate_id` varbinary(2048) NOT NULL,
  `position` bigint NOT NULL,
  `event_id` blob NOT NULL,
  `event_type` longblob NOT NULL,
  `topic` longblob,
  `error` longblob NOT NULL,
  `attempts` bigint NOT NULL,
  `blocked_at` datetime(6) NOT NULL,
  `trying` tinyint(1) NOT NULL DEFAULT '0',
  `retry_at` datetime(6) NOT NULL,
  PRIMARY KEY (`aggregate_type`,`aggregate_id`),
  KEY `by_retry` (`retry_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3 ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox_blocked` VALUES (0x6F72646572,0x62,6,0x30316132623162322D383932372D373738322D626265322D666664306563663365303461,0x506C61636564,0x73746F7265642E6F726465722E706C61636564,0x4D65737361676553697A65546F6F4C61726765202842726F6B65723A204D6573736167652073697A6520746F6F206C61726765293B2072616973652074686520746F706963277320606D61782E6D6573736167652E62797465736020616E64207468652072656C6179277320606D6573736167652E6D61782E6279746573602C206F72206469736361726420746865206576656E74,2,'2026-12-26 09:33:17.613000',0,'2026-12-26 09:33:20.347000');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox_compat` (
  `component` varbinary(64) NOT NULL,
  `version` int NOT NULL,
  `oldest_format` int NOT NULL,
  PRIMARY KEY (`component`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox_compat` VALUES (0x636865636B73,1,1);
INSERT INTO `order_outbox_compat` VALUES (0x7477696E73,1,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox_counters` (
  `aggregate_type` varbinary(255) NOT NULL,
  `aggregate_id` varbinary(1024) NOT NULL,
  `sequence` bigint NOT NULL,
  `latest` mediumtext COLLATE utf8mb4_bin NOT NULL,
  `previous` mediumtext COLLATE utf8mb4_bin NOT NULL,
  PRIMARY KEY (`aggregate_type`,`aggregate_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox_counters` VALUES (0x6F72646572,0x61,2,'{\"stored.order.placed\":1,\"stored.order.paid\":2}','{\"stored.order.placed\":1}');
INSERT INTO `order_outbox_counters` VALUES (0x6F72646572,0x62,2,'{\"stored.order.placed\":1,\"stored.order.paid\":2}','{\"stored.order.placed\":1}');
INSERT INTO `order_outbox_counters` VALUES (0x6F72646572,0x63,2,'{\"stored.order.placed\":1,\"stored.order.paid\":2}','{\"stored.order.placed\":1}');
INSERT INTO `order_outbox_counters` VALUES (0x6F72646572,0x64,2,'{\"stored.order.placed\":1,\"stored.order.paid\":2}','{\"stored.order.placed\":1}');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox_migrations` (
  `component` varbinary(64) NOT NULL,
  `version` int NOT NULL,
  PRIMARY KEY (`component`,`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox_migrations` VALUES (0x636865636B73,1);
INSERT INTO `order_outbox_migrations` VALUES (0x6F7574626F78,1);
INSERT INTO `order_outbox_migrations` VALUES (0x72656C6179,1);
INSERT INTO `order_outbox_migrations` VALUES (0x7477696E73,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_outbox_relay` (
  `id` tinyint NOT NULL DEFAULT '1',
  `term` bigint NOT NULL,
  `holder` blob,
  `expires_at` datetime(6) NOT NULL,
  `server` blob,
  `keep_seconds` bigint DEFAULT NULL,
  `keeps_history` tinyint(1) NOT NULL DEFAULT '0',
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

INSERT INTO `order_outbox_relay` VALUES (1,3,NULL,'2026-12-26 09:33:28.231000',NULL,NULL,0);
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_general_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `order_outbox_append`(
    p_id BINARY(16), p_topic VARCHAR(249) CHARACTER SET utf8mb4, p_aggregate_type VARBINARY(255),
    p_aggregate_id VARBINARY(1024), p_partition_key VARBINARY(1024), p_event_type VARBINARY(255),
    p_event_version BIGINT, p_payload LONGBLOB, p_occurred_at DATETIME(6), p_actor_id LONGBLOB,
    p_traceparent LONGBLOB, p_tracestate LONGBLOB, p_headers LONGBLOB, p_extra LONGBLOB,
    p_sequenced BOOLEAN, p_expected BIGINT,
    OUT p_outcome VARBINARY(9), OUT p_number BIGINT
)
    SQL SECURITY INVOKER
BEGIN
    DECLARE v_previous LONGBLOB;
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE CONTINUE HANDLER FOR 1062 SET p_outcome = 'duplicate';
    -- The change must not be committed without its event, whatever the caller does with the error.
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
        ROLLBACK;
        START TRANSACTION READ ONLY;
        RESIGNAL;
    END;
    -- Fails outside a transaction, as after a deadlock that the caller ignored.
    SAVEPOINT outbox_transaction_is_open;
    RELEASE SAVEPOINT outbox_transaction_is_open;

    SET p_outcome = 'written';
    IF p_sequenced THEN
        -- Assignments take effect from left to right, so none reads a column that an earlier one set.
        INSERT INTO `order_outbox_counters` (aggregate_type, aggregate_id, sequence, latest, previous)
        VALUES (p_aggregate_type, p_aggregate_id, 1, JSON_OBJECT(p_topic, 1), '{}')
        ON DUPLICATE KEY UPDATE previous = latest,
            latest = JSON_SET(latest, CONCAT('$."', p_topic, '"'), sequence + 1), sequence = sequence + 1;
        -- The row has just been changed, so even an old snapshot shows it as it is.
        SELECT sequence, previous INTO p_number, v_previous FROM `order_outbox_counters`
        WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id;
    END IF;

    -- Also before a conflict: a repeated command is behind its own first event, and only an insert
    -- finds that event without locking a gap.
    INSERT INTO `order_outbox` (
        id, topic, aggregate_type, aggregate_id, partition_key, event_type, event_version, payload,
        created_at, occurred_at, actor_id, traceparent, tracestate, headers, extra, sequence, previous)
    VALUES (
        p_id, p_topic, p_aggregate_type, p_aggregate_id, p_partition_key, p_event_type, p_event_version, p_payload,
        UTC_TIMESTAMP(6), COALESCE(p_occurred_at, UTC_TIMESTAMP(6)), p_actor_id, p_traceparent, p_tracestate,
        p_headers, p_extra, p_number, v_previous);
    DO LAST_INSERT_ID(v_callers_id);

    IF p_outcome <> 'written' OR p_expected <> p_number - 1 THEN
        IF p_outcome = 'written' THEN
            -- Rolling it back would lock a gap too.
            DELETE FROM `order_outbox` WHERE id = p_id;
            SET p_outcome = 'conflict';
        END IF;
        IF p_sequenced THEN
            UPDATE `order_outbox_counters` SET sequence = sequence - 1, latest = previous
            WHERE aggregate_type = p_aggregate_type AND aggregate_id = p_aggregate_id;
            SET p_number = p_number - 1;
        END IF;
    END IF;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_general_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `order_outbox_check_open`()
    SQL SECURITY INVOKER
BEGIN
    DECLARE EXIT HANDLER FOR 1305 SIGNAL SQLSTATE '25000'
        SET MESSAGE_TEXT = 'no transaction is open, or a deadlock has ended it; start one, make the change and publish in it';
    SAVEPOINT outbox_transaction_is_open;
    RELEASE SAVEPOINT outbox_transaction_is_open;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_general_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `order_outbox_new_id`(OUT p_id CHAR(36) CHARACTER SET utf8mb4)
    SQL SECURITY INVOKER
BEGIN
    DECLARE v_time CHAR(12) CHARACTER SET utf8mb4
        DEFAULT LPAD(HEX(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000), 12, '0');
    DECLARE v_random CHAR(18) CHARACTER SET utf8mb4 DEFAULT HEX(RANDOM_BYTES(9));
    SET p_id = LOWER(CONCAT(LEFT(v_time, 8), '-', RIGHT(v_time, 4),
        '-7', LEFT(v_random, 3), '-8', MID(v_random, 4, 3), '-', RIGHT(v_random, 12)));
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_general_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `order_outbox_publish`(
    p_topic LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payload LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
)
    SQL SECURITY INVOKER
BEGIN
    DECLARE v_options, v_key, v_version, v_id, v_time, v_actor, v_traceparent, v_tracestate, v_headers, v_extra,
        v_expected, v_sequenced, v_max_bytes, v_problem LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_unreadable BOOLEAN DEFAULT false;
    DECLARE v_outcome VARBINARY(9);
    DECLARE v_bytes, v_number BIGINT;
    CALL `order_outbox_check_open`();
    BEGIN
        -- The change must not be committed without its event, whatever the caller does with the error.
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            ROLLBACK;
            START TRANSACTION READ ONLY;
            RESIGNAL;
        END;
        IF NOT JSON_VALID(COALESCE(p_options, '{}')) OR JSON_TYPE(p_options) <> 'OBJECT' THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = 'options is not a JSON object; give one, or NULL';
        END IF;
        -- Without the options that are null. Nulls within `headers` and `extra` must stay.
        SET v_options = JSON_MERGE_PATCH('{}', COALESCE(p_options, '{}'));
        SET v_key = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.partition_key')), p_aggregate_id),
            v_version = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_version')),
                NULLIF(MID(REGEXP_SUBSTR(p_topic, '[.]v[0-9]{1,9}$'), 3), ''), '1'),
            v_id = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_id')),
            v_time = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.occurred_at')),
            v_actor = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.actor_id')),
            v_traceparent = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.traceparent')),
            v_tracestate = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.tracestate')),
            v_headers = JSON_EXTRACT(p_options, '$.headers'),
            v_extra = JSON_EXTRACT(p_options, '$.extra'),
            v_expected = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.expected_sequence')),
            v_sequenced = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.sequenced')), 'true'),
            v_max_bytes = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.max_bytes')), '900000');
        SET v_headers = NULLIF(NULLIF(v_headers, 'null'), '{}'), v_extra = NULLIF(NULLIF(v_extra, 'null'), '{}');
        SET v_bytes = LENGTH(CONCAT_WS('', p_payload, v_headers, v_extra, v_actor, v_traceparent, v_tracestate));
        -- MariaDB takes unknown escapes, `1.` and numbers of any size for JSON. This skips each valid
        -- string, and looks for those in what is left. How a backslash is written depends on `sql_mode`.
        IF CAST(VERSION() AS BINARY) LIKE '%MariaDB%' THEN
            SET v_unreadable = CONCAT_WS(' ', p_payload, v_extra, '') REGEXP REPLACE(CONCAT(
                '"(?:[^"~~]++|~~["/bfnrtu~~])*+"(*SKIP)(*FAIL)|~~|[.][^0-9]|(?<![0-9.])[0-9]{310}',
                '|[eE][+]?0*(309|3[1-9][0-9]|[4-9][0-9]{2}|[1-9][0-9]{3})'), '~', CHAR(92 USING utf8mb4));
        END IF;

        SELECT MIN(problem) INTO v_problem FROM (
            SELECT CONCAT('option ', QUOTE(LEFT(name, 40)), ' is unknown; check its spelling') AS problem
            FROM JSON_TABLE(JSON_KEYS(v_options), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
            WHERE CAST(name AS BINARY) NOT IN ('partition_key', 'event_version', 'event_id', 'occurred_at', 'actor_id',
                'traceparent', 'tracestate', 'headers', 'extra', 'expected_sequence', 'sequenced', 'max_bytes')
            UNION ALL
            SELECT CONCAT('header ', QUOTE(LEFT(name, 40)), ' is reserved, unnamed or not a string; rename it or give text')
            FROM JSON_TABLE(JSON_KEYS(v_headers), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
            WHERE name COLLATE utf8mb4_bin REGEXP '^(|eventId|eventType|traceparent|tracestate|content-type|ce_.*)$'
                OR JSON_TYPE(JSON_EXTRACT(v_headers, CONCAT('$.', JSON_QUOTE(name)))) <> 'STRING'
            UNION ALL
            SELECT CONCAT('field ', QUOTE(name), ' belongs to the envelope; rename it')
            FROM JSON_TABLE(JSON_KEYS(v_extra), '$[*]' COLUMNS (name TEXT CHARACTER SET utf8mb4 PATH '$')) AS names
            WHERE name COLLATE utf8mb4_bin REGEXP
                '^(event(Id|_id|Type|_type|Version|_version)|occurred(At|_at)|source|aggregate(Type|_type|Id|_id)|(trace|actor)(Id|_id)|sequence|previous|payload)$'
        ) AS problems;
        SET v_problem = CASE
            WHEN COALESCE(LENGTH(p_topic), 0) NOT BETWEEN 1 AND 245 OR p_topic REGEXP '[^a-zA-Z0-9._-]|^__|^[.][.]?$' THEN
                'topic is not a Kafka topic; use up to 245 letters, digits, ".", "_" and "-", with no leading "__"'
            WHEN COALESCE(LENGTH(p_aggregate_type), 0) NOT BETWEEN 1 AND 255 THEN
                'aggregate_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_event_type), 0) NOT BETWEEN 1 AND 255 THEN
                'event_type is empty or too long; give 1 to 255 bytes'
            WHEN COALESCE(LENGTH(p_aggregate_id), 0) NOT BETWEEN 1 AND 1024 THEN
                'aggregate_id is empty or too long; give 1 to 1024 bytes'
            WHEN LENGTH(v_key) NOT BETWEEN 1 AND 1024 THEN
                'partition_key is empty or too long; give 1 to 1024 bytes'
            WHEN v_version NOT REGEXP '^[0-9]{1,9}$' OR v_max_bytes NOT REGEXP '^[0-9]{1,10}$'
                OR v_expected NOT REGEXP '^[0-9]{1,18}$' THEN
                'event_version, expected_sequence or max_bytes is negative or not a whole number; give one'
            WHEN v_bytes > CAST(v_max_bytes AS SIGNED) THEN
                CONCAT('the event has ', v_bytes, ' bytes, over the limit of ', v_max_bytes,
                    '; send a reference to the data, or raise max_bytes')
            -- The relay copies the payload into the envelope unread.
            WHEN p_payload IS NULL OR NOT JSON_VALID(p_payload) THEN
                'payload is NULL, not JSON, or nested too deeply for this server; give JSON text'
            WHEN v_unreadable THEN
                'payload or extra holds an escape or a number that no inbox can read; correct it, or send it as a string'
            WHEN v_id NOT REGEXP '^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$' THEN
                'event_id is not a UUID; give one with hyphens'
            WHEN v_time NOT REGEXP '^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?Z?$'
                OR v_time REGEXP '^0000|-00' THEN
                'occurred_at is not a time in UTC in the years 1 to 9999; write it as 2026-01-31 12:00:00.000000'
            WHEN v_sequenced NOT IN ('true', 'false', '1', '0') OR (v_sequenced IN ('false', '0') AND v_expected IS NOT NULL) THEN
                'sequenced is not true or false, or is false beside an expected_sequence; leave it out'
            WHEN JSON_TYPE(v_headers) <> 'OBJECT' OR JSON_TYPE(v_extra) <> 'OBJECT' THEN
                'headers or extra is not a JSON object; give one, or leave it out'
            ELSE v_problem
        END;
        IF v_problem IS NOT NULL THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT = v_problem;
        END IF;

        SET p_event_id = LOWER(v_id);
        IF v_id IS NULL THEN
            CALL `order_outbox_new_id`(p_event_id);
        END IF;
        CALL `order_outbox_append`(
            UNHEX(REPLACE(p_event_id, '-', '')), p_topic, p_aggregate_type, p_aggregate_id, v_key, p_event_type,
            v_version, p_payload, TRIM(TRAILING 'Z' FROM v_time), v_actor, v_traceparent, v_tracestate,
            v_headers, v_extra, v_sequenced IN ('true', '1'), v_expected, v_outcome, v_number);
        IF v_outcome = 'conflict' THEN
            SET v_problem = CONCAT('the aggregate is at sequence ', v_number, ', not ', v_expected, '; read it again and decide anew');
            SIGNAL SQLSTATE 'OB409' SET MESSAGE_TEXT = v_problem;
        END IF;
        IF v_outcome = 'duplicate' THEN
            SET p_event_id = NULL;
        END IF;
    END;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_general_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'PIPES_AS_CONCAT,IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
CREATE PROCEDURE `order_outbox_publish_twins`(
    p_topics LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_aggregate_id LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_event_type LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_payloads LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    p_options LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    OUT p_event_id CHAR(36) CHARACTER SET utf8mb4
)
    SQL SECURITY INVOKER
BEGIN
    DECLARE v_options, v_versions, v_twins, v_payloads, v_twin, v_topic, v_payload, v_id
        LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
    DECLARE v_version BIGINT;
    DECLARE v_index INT DEFAULT 0;
    DECLARE v_sequenced BOOLEAN;
    DECLARE by_version CURSOR FOR
        SELECT topic, JSON_UNQUOTE(JSON_EXTRACT(p_payloads, CONCAT('$[', number - 1, ']'))), CAST(COALESCE(
            JSON_UNQUOTE(JSON_EXTRACT(v_versions, CONCAT('$[', number - 1, ']'))),
            NULLIF(MID(REGEXP_SUBSTR(topic, '[.]v[0-9]{1,9}$'), 3), ''), '1') AS SIGNED) AS version
        FROM JSON_TABLE(p_topics, '$[*]' COLUMNS (
            number FOR ORDINALITY, topic TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$')) AS topics
        ORDER BY version;
    CALL `order_outbox_check_open`();
    BEGIN
        -- The change must not be committed without its event, whatever the caller does with the error.
        DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN
            ROLLBACK;
            START TRANSACTION READ ONLY;
            RESIGNAL;
        END;
        SET v_options = JSON_MERGE_PATCH('{}', COALESCE(p_options, '{}'));
        SET v_versions = JSON_EXTRACT(v_options, '$.event_versions'),
            v_id = JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.event_id')),
            v_sequenced = COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.sequenced')), '1') IN ('true', '1');
        IF (JSON_TYPE(p_topics) = 'ARRAY' AND JSON_TYPE(p_payloads) = 'ARRAY' AND JSON_LENGTH(p_topics) BETWEEN 2 AND 8
            AND JSON_LENGTH(p_payloads) = JSON_LENGTH(p_topics)
            AND JSON_LENGTH(COALESCE(v_versions, p_topics)) = JSON_LENGTH(p_topics)) IS NOT TRUE
        THEN
            SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT =
                'the arrays differ in length, or are too short or long; give 2 to 8 topics, and as many payloads and versions';
        END IF;

        SET v_twins = '[]', v_payloads = '[]';
        OPEN by_version;
        WHILE JSON_LENGTH(v_twins) < JSON_LENGTH(p_topics) DO
            FETCH by_version INTO v_topic, v_payload, v_version;
            IF JSON_CONTAINS(v_twins, JSON_OBJECT('topic', v_topic))
                OR JSON_CONTAINS(v_twins, JSON_OBJECT('eventVersion', v_version + 0))
            THEN
                SIGNAL SQLSTATE '22023' SET MESSAGE_TEXT =
                    'two twins have the same topic or version; give each its own, with an ending such as .v2';
            END IF;
            IF v_id IS NULL OR v_twins <> '[]' THEN
                CALL `order_outbox_new_id`(v_id);
            END IF;
            SET v_payloads = JSON_ARRAY_APPEND(v_payloads, '$', v_payload),
                v_twins = JSON_ARRAY_APPEND(v_twins, '$', JSON_OBJECT(
                    'topic', v_topic, 'eventType', p_event_type, 'eventVersion', v_version + 0, 'rowId', LOWER(v_id)));
        END WHILE;
        CLOSE by_version;

        -- From the caller's options again, since nulls within `extra` must stay.
        SET v_options = JSON_MERGE_PATCH(COALESCE(p_options, '{}'), JSON_OBJECT(
            'event_versions', NULL, 'headers', JSON_OBJECT('outbox-twins', CONCAT(v_twins)),
            'occurred_at', COALESCE(JSON_UNQUOTE(JSON_EXTRACT(v_options, '$.occurred_at')), CONCAT(UTC_TIMESTAMP(6)))));
        -- Each goes through every check of a single event, and draws the same number anew.
        WHILE v_index < JSON_LENGTH(v_twins) AND v_id IS NOT NULL DO
            IF v_index > 0 AND v_sequenced THEN
                UPDATE `order_outbox_counters` SET sequence = sequence - 1, latest = previous
                WHERE aggregate_type = CAST(p_aggregate_type AS BINARY) AND aggregate_id = CAST(p_aggregate_id AS BINARY);
            END IF;
            SET v_twin = JSON_EXTRACT(v_twins, CONCAT('$[', v_index, ']'));
            CALL `order_outbox_publish`(
                JSON_UNQUOTE(JSON_EXTRACT(v_twin, '$.topic')), p_aggregate_type, p_aggregate_id, p_event_type,
                JSON_UNQUOTE(JSON_EXTRACT(v_payloads, CONCAT('$[', v_index, ']'))),
                JSON_SET(v_options, '$.event_id', JSON_EXTRACT(v_twin, '$.rowId'),
                    '$.event_version', JSON_EXTRACT(v_twin, '$.eventVersion')), v_id);
            SET p_event_id = COALESCE(p_event_id, v_id), v_index = v_index + 1;
        END WHILE;
        WHILE v_index > 0 AND v_id IS NOT NULL AND v_sequenced DO
            SET v_index = v_index - 1;
            UPDATE `order_outbox_counters`
            SET latest = JSON_SET(latest, CONCAT('$.', JSON_EXTRACT(p_topics, CONCAT('$[', v_index, ']'))), sequence)
            WHERE aggregate_type = CAST(p_aggregate_type AS BINARY) AND aggregate_id = CAST(p_aggregate_id AS BINARY);
        END WHILE;
    END;
END ;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

