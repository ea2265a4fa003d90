PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE effects (id integer PRIMARY KEY, event text NOT NULL);
INSERT INTO effects VALUES(1,'applied1');
INSERT INTO effects VALUES(2,'forked1');
INSERT INTO effects VALUES(3,'replayed1');
INSERT INTO effects VALUES(4,'resent1');
INSERT INTO effects VALUES(5,'twins1v2');
INSERT INTO effects VALUES(6,'ahead1');
INSERT INTO effects VALUES(7,'viewed@order');
INSERT INTO effects VALUES(8,'archived@/eu');
INSERT INTO effects VALUES(9,'seen@/eu');
CREATE TABLE IF NOT EXISTS "order_outbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO order_outbox_migrations VALUES('outbox',3);
CREATE TABLE IF NOT EXISTS "order_outbox" (
    -- Without AUTOINCREMENT, a deleted row's position would be used again.
    position       INTEGER PRIMARY KEY AUTOINCREMENT,
    sequence       INTEGER,
    created_at     TEXT    NOT NULL,
    occurred_at    TEXT    NOT NULL,
    id             TEXT    NOT NULL UNIQUE,
    event_version  INTEGER NOT NULL,
    -- Waits behind a blocked aggregate.
    discarded      BOOLEAN NOT NULL DEFAULT false,
    topic          TEXT    NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    partition_key  TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    previous       TEXT,
    actor_id       TEXT,
    traceparent    TEXT,
    tracestate     TEXT,
    headers        TEXT,
    extra          TEXT,
    payload        TEXT    NOT NULL
, erased BOOLEAN NOT NULL DEFAULT false);
INSERT INTO order_outbox VALUES(1,1,'2027-01-04T10:59:14.635714849+00:00','2027-01-04T10:59:14.635714849+00:00','01a2e05a-763c-75e2-b658-d44fce794b3d',1,0,'stored.order.placed','order','applied','applied','Placed','{"#":"1799060354632-1980929280"}',NULL,NULL,NULL,NULL,NULL,'{"order":"applied","note":""}',0);
INSERT INTO order_outbox VALUES(2,1,'2027-01-04T10:59:14.655471166+00:00','2027-01-04T10:59:14.655471166+00:00','01a2e05a-765a-74e0-ba4c-45f5365c1fa6',1,0,'stored.order.placed','order','parked','parked','Placed','{"#":"1799060354650-2817092324"}',NULL,NULL,NULL,NULL,NULL,'{"order":"parked","note":""}',0);
INSERT INTO order_outbox VALUES(3,1,'2027-01-04T10:59:14.674426313+00:00','2027-01-04T10:59:14.674426313+00:00','01a2e05a-766e-775b-8f2a-5884cad753c7',1,0,'stored.order.placed','order','dead','dead','Placed','{"#":"1799060354670-847239487"}',NULL,NULL,NULL,NULL,NULL,'{"order":"dead","note":""}',0);
INSERT INTO order_outbox VALUES(4,1,'2027-01-04T10:59:14.683631070+00:00','2027-01-04T10:59:14.683631070+00:00','01a2e05a-7678-76ea-a713-54e904386485',1,0,'stored.order.placed','order','retrying','retrying','Placed','{"#":"1799060354681-2698984994"}',NULL,NULL,NULL,NULL,NULL,'{"order":"retrying","note":""}',0);
INSERT INTO order_outbox VALUES(5,1,'2027-01-04T10:59:14.716441633+00:00','2027-01-04T10:59:14.716441633+00:00','01a2e05a-7695-7234-a3e0-25cd7d4e86d9',1,0,'stored.order.placed','order','forked','forked','Placed','{"#":"1799060354712-3915322036"}',NULL,NULL,NULL,NULL,NULL,'{"order":"forked","note":""}',0);
INSERT INTO order_outbox VALUES(6,1,'2027-01-04T10:59:14.735665483+00:00','2027-01-04T10:59:14.735665483+00:00','01a2e05a-76a8-73ad-b28a-8a1f996fb4b6',1,1,'stored.order.placed','order','erased','erased','Placed','{"#":"1799060354733-3817303745"}',NULL,NULL,NULL,NULL,NULL,'null',1);
INSERT INTO order_outbox VALUES(7,1,'2027-01-04T10:59:14.765502227+00:00','2027-01-04T10:59:14.765502227+00:00','01a2e05a-76bc-7516-ba94-f8173b1f3934',1,0,'stored.order.placed','order','replayed','replayed','Placed','{"#":"1799060354758-2044927531"}',NULL,NULL,NULL,NULL,NULL,'{"order":"replayed","note":""}',0);
INSERT INTO order_outbox VALUES(8,1,'2027-01-04T10:59:14.786642626+00:00','2027-01-04T10:59:14.786642626+00:00','01a2e05a-76d9-73ef-8a47-dae8a1a1f592',1,0,'stored.order.placed','order','resent','resent','Placed','{"#":"1799060354780-1777135017"}',NULL,NULL,NULL,NULL,NULL,'{"order":"resent","note":""}',0);
INSERT INTO order_outbox VALUES(9,2,'2027-01-04T10:59:14.799858705+00:00','2027-01-04T10:59:14.799858705+00:00','01a2e05a-76e8-777b-8b9e-ddef3e89f064',1,0,'stored.order.paid','order','parked','parked','Paid','{"#":"1799060354650-2817092324","stored.order.placed":"1:4226338537"}',NULL,NULL,NULL,NULL,NULL,'{"order":"parked","note":""}',0);
INSERT INTO order_outbox VALUES(10,2,'2027-01-04T10:59:14.814286343+00:00','2027-01-04T10:59:14.814286343+00:00','01a2e05a-76f8-7603-a6df-ed0cc9c7ef4d',1,0,'stored.order.paid','order','dead','dead','Paid','{"#":"1799060354670-847239487","stored.order.placed":"1:842112066"}',NULL,NULL,NULL,NULL,NULL,'{"order":"dead","note":""}',0);
INSERT INTO order_outbox VALUES(11,1,'2027-01-04T10:59:14.825988868+00:00','2027-01-04T10:59:14.822765041+00:00','01a2e05a-7706-7784-81fc-52ba189eb02f',1,0,'stored.order.placed','order','twins','twins','Placed','{"#":"1799060354825-4121511907"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-7706-7784-81fc-52ba189eb02f\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-7706-7784-81fc-52bbf4b089cc\"}]"}',NULL,'{"order":"twins","note":""}',0);
INSERT INTO order_outbox VALUES(12,1,'2027-01-04T10:59:14.838079520+00:00','2027-01-04T10:59:14.822765041+00:00','01a2e05a-7706-7784-81fc-52bbf4b089cc',2,0,'stored.order.placed.v2','order','twins','twins','Placed','{"#":"1799060354825-4121511907"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-7706-7784-81fc-52ba189eb02f\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-7706-7784-81fc-52bbf4b089cc\"}]"}',NULL,'{"order":"twins","note":""}',0);
INSERT INTO order_outbox VALUES(13,NULL,'2027-01-04T10:59:14.858094481+00:00','2027-01-04T10:59:14.858094481+00:00','01a2e05a-7727-7464-9d37-44795ca8d32c',1,0,'stored.order.viewed','order','viewed','viewed','Viewed',NULL,NULL,NULL,NULL,NULL,NULL,'{"order":"viewed","note":""}',0);
INSERT INTO order_outbox VALUES(14,1,'2027-01-04T10:59:14.872669705+00:00','2027-01-04T10:59:14.872669705+00:00','01a2e05a-7732-77e3-a315-cca23e1d5724',1,0,'stored.order.placed','order','blocked','blocked','Placed','{"#":"1799060354870-1398140224"}',NULL,NULL,NULL,NULL,NULL,'{"order":"blocked","note":"LfFnEgnWgOYlIrBKTFeysqXI9379RbyRUvKMib12hRi39dCKG84VY75qeF4RysyQOZDkHkBKlVvFVo7JlyR4Ma8kfkW51RXovfWENPhoMwZwWJv3oHqyDoR2bXusY5XcHD4LwFscRR9Hbhv6HzB6Pn31sj4xQXu7MjtUNSRw7UDchbC06gGlWVIJiAuCNXv5SynKd7DpubB5d3Bx3MPtV8skLDf2dlSACRCwLxFNz4UhtTY9rE6uurUg4h8Vk566YBCMknH6qC5rHa4bUfowZbWfnRvjYCz745n2HFIdqm53Re0HxzTA2ie9XEpBdQUSEPBqW77VWyA1rOWO8XkKSA8mvWrplGzlIwaNyESbttNv7gAJ3SCXnIYQ8vJoG6kW48EJblbcX8QQpRtkFgo664Ow8UgO6bRY0lyUUUEn6dsNP4hQ1J1CWYNVx0mcCYo0fhjEBNBIMuOSrGkSwWBYOeuHttNPAD829rU0gjdxflQQBoZKcoHSEDKtGJB0XwJAO28MidiPJOtHLonulPrH6uKEd7hTCyAZXAfsXtRMTgtMHQlgWkUq7U5YOyUNu5IubJC07dx8N9z3HBu7ZG4fPxJmY1NN17gzonQ1uqbOPIzZ5dkHwTRMfQLMyYntXCHRIvEVuecKMPpTFrIdqMYTX4I7FJUmNw66ltsSYcAorADtMf9Pi6Y77pLsgkErWYRJCl34QmITC87aD1fOnWi1mZAPN9DS7fMkG978cpMmgoGM9733b7fJgFFlFXb4udSBgNS7jMVzG6GJYurtEOzMSf10nO6y1wVBvI446GTvIFYKx19VNzXaqnPiA9B214IuWWMNykSIfu0UDJUU88c1H8OijOHio5Ne2hevkHuhNdxA039Vfzqm2h2Qn7Tr9uHSyTAF20TpycSRA5Qz6GgAKBUY38PGezcCjXJFZCht2IMrDGMV8Rnx4lbL4r8hGX75PheaoowbRTauGlOOvGMek7VN1MChYWqMCnOIJC0hzzgsmIUbjSZdL99tQLryfofpAW8YCK0KHZleMWJRNK0F4N2ShYNsC0qXYZxEXIbA6YwejSlOkJniL6xM2TzxBomdlsSFImwxCwQsgu5blCRxBnx2kfnTgwobw35ygp0Tk8AHyT1Jw0frIrhoWmJzORM1bvdeBDGsAeXtbxntZ3ztOVmryBwakI7qCyUnlRZ2HBpFJRyHOpIKfRkpCa0rExsGzWNpe9wyXPbVPZJ4ljcmNJ0HesrMFK2wpt13DGnWcf6QymEYDugcecLpcA1q0vmEbeOWjK2BhpkMwF3l3AWgIs2zaIkzcRjLtJ8tBuQGwdjBrGN16st85qiveredb7ujqEpS4KkfgKAHnM2CiX5kwfMJmsEgmHdTfZ2lAo78SyRpjGWvPV0Up1q56MkLoyswSFzL5E9vVxuNw83VgtoGn0MU53KxLxDp5XDLVWCJa6VcbA2yrIr4aADNGE1yBulgGIdd6TowUl5OZ4dPU2E66rM7Cr9wLBJCzjQFJQVnAAhyGiDERtWu34wC41Gilctn9YayTvIi98gB1VW7dZwY1WSpJMhucHlD3LyxnY0ouPQ7QqNiSdjCglPbjZqmdb3VhgdAQbb93fbDVyIgmSu7Y22yAsTL4ONRT2bPLjSDQxmWlqsr2TEpx4jv76fCtUdSOhTum5Nyveu2jceyzGYnoDKHlieGuGQ5bFPHUlfH0I0MlQrHZP36IHO98JtLBQJFKqcryh4AS2DBN87zhsoz5aIEjYSJK6vCTqackaHw4xAwZsaa8R3ziPf63DOMTkKPFvnJwjE8nWYxu1oSKtmvVaQ0lzAsNDReMI1scm1Yd8HaTrIExQA8VhN2aS8C21f9lIPRXwIZWgOP7KQulyl3O2F7ncwzr3SjhB5jdOcyRpCOyoSIQaKmLNmgivaYv122735XSlyA7eAp9BJgLb9XMcIeErtmrpPKhSiCgiOYKbhxBAujDENPSyESmbT6clwjEY3FptZPQtRRhJpzNm3Po2hNINoTNYPLCykozsYFPhmdCmd9ptJmRBh8sLiqNKe7QabOlS0SH5Mqo1wXwyWtNagiQRgYFPWuw78CZaOWIJPjVNmyRLDiWAFS92dC4IFooOhn5xwEhSHZBBryGXw42PAS1TqlU5vNzdBu8XEjc8slZGwwdOgVALCykBnaMgZ6JdUIdnKn7JHOVrnCNJ5q9COu3PktydfCJfT435ShSyAPPiaCO22X2RpnN7Rq0VYMDKbXfUaEgg7xZU19oIoejxqqm6xebv8eM2unkaBPnG0HPkfgL184W1OBvB3K0hBBHc88ibSiH8fBFjwNLj1Dn4nIYxRaZ6yFf7Cc0GvKvEXa0aziBCUZIa5sHxp29N08J0M3dDbK5RMdyRgWuF2wEQvNAiEPBaHBRmmJrcLnUIbIokyw2xFXajzQbqcoI9F91XakRq4co8JwvPMhyNUdPl1KKieSWzyncUo6xlEyqv3wbHuKAVAvZiUXMqbQMAiDRkUOT94VDmQnwG7skheSA13nFKDafLHTD6enXWv8SwaygAovLVngbQNNWo9CXO2quQPvQKfOOm5LwcJlWyoA8E1nhQ1Aci5qZR4xuEPbvid9LKn8eRgzHe0Ub3XSGHmkKKEr91sKiyyaNjfQFnxitu6i1HmwRAOD51oFK67CAqn4yJjAj4qH9ncnLTvWMyp1yU5WEs7brSOFidWhFUx9ToAYzRdHQlyo5rlzmXOGYuwjUqYVb3LrChqgkR5VdrnnRXZgb9gvYK89lsKpUTGoQaJpUTIxmYutqyZvcSbHBaljqaHyVBmupn1dU8WeA0q4yyWRwcxC8W379DLdXQQJlpYhbe2XuSql4NJIZXiiyyA9sUEcD4xluuhzszqk2GKzzjEFvuihrmoos2jryPaDOrLDJyPt7SkB1FLg5IhyNwzB7qLSUIj6G5RilSrwgYm9RXFQHNXiIYAvZQgY56G2z8YYrV5Fqjqc8zlQAPvRYntTtifKYePr2Qb328euvDXb40wXqVee1X2VW70YAzgb6KAGDk0OaWJoL7nou5hxK39gSqS4IsVydr0sbGZ28PFZ0SiESx2tOK6AZDh7bEwdRygmZHWON1mYySlrSzP9mXICeGSFVLIFvyblxh0YTjCDxp8IbqpwOJ4DY751mJvdzNeHkTnFrqF3YkzvyZss5y7euAiopwzKpACEk9Gw8eH1XdRfC9WnKmKclkkk7MPoiC73TJ6A6RCwl883Y8PpNEbltv9q7vG7iex9WiEyaeNMBe9F0P6d5yipYNPvrF2X3Pocms9CO6T2WvfNoz9f82jFyYx4fAaqoBkUPsBi0EJQHUbHHCXGzI2h2CxflUA9zRVaJmYAq8LvHxhVHhWJ40DZJ5y2YEc1yV6qE4jLTaD8ikwOVJ3RyM2OOh7WocJ9rOfzvrylRl7yzU7ww7xQkf2SWdVhmdiGBJ3XjfG97T6orIePx7gSsPFPNUmuOT7mbz2M2Lue3mRdiDo3mZSTfFEYWWNFmRoIaZbyP2aXWNDTHSI20aZwiT4vosHyEWzPC5aoaaxF3iOEsTcBUwdJBNWnqcxipX0rG3OVV9RT1aUb2zNxjCPrdgciS90loTverGNooEVT1h4ZqMlx5k4qXlYSzSnKeux2nvTtuCnVHB993yD5SraRKPXcJjDUbZVa6I2p5b0OTKNoRSoJymaUcx5EvpRabDmWUmqct8evVdbcLg4p4k1kE8tCw5jYFm0Gjz486OAV1661czSYXdnr5bMadnIYvIQ2QzUy8NxO5zcUslOTIUDnL7rC02dgqLXaDvtIUZASuTbgODCapFacwO6I415s6mEDnUQ63X5yuYYlWDfgZhwD7ivVAU4SeoFoRhDYMtxHw3FCPG1Vb1PxGWBNT2eHbV1NzAGiMI3zHN7tsg4j3mvTzEZNeihWqueT69ysGjcarfgfb0DtbXJQM0ZUj5BuonKwdsSSK8PaWfhXkr6g3xgrwiO66uqef7fThEIdE6MhNBGs7jeb66Sw3RfdgWF3UTdebq0Bz1jtDetMUvW01ZMfle4YC9sOs8XEtNExlyTWR0Q1MJ2ZgGBaBkY4zJH9HTtZ8nnQnwFWljjC9y9m05MXfFS5ced32rrrmjypPvvvebb5Uu09uB1ku2c1CFTRYckxqwxhQDH3ULJdmpqygb2SH1nUTvTDs75b2gm5FyBPFiPNdYbSizs5B1Xjpusmvkw05uf44lFKo7YhiAeUVrrkQdTksJTQgN8B0zTm6bungFs9lphWM2GLaos9CaKMtSEaWXq2hKLTO78cS4K288EMrHfVfR6KHal2quzNez1rcRxltfJ7nvjNWbZfaGMsgcAZCi5WXlskaZoGRAXdj5SeAgKYtizf7sWEN4F5fZuIAfITu5QA2NcbDGzN3VoKfy4Snd84LQDp2DtLdvZmp24otW6ptM1mMDyRvVizz1yVmbMG2AIsi3yizp2grMyIsZnkwGEL1hFvgtkm8xmuR2XCipI5D1VYcv9om2DdKRegUyRwWgKoqk52y2GEOKG3m6ZRb8epJxnKB1MV5Xuwe0inDi90mjYy3qaCoe2VDW269ZYfDF1tlWOO6gZ7iTA509dWB5HFAqNEe3Vd99m0wqqk9cfmzHAvXeZSan9tmwM3j8dXH4G9reIBVeYTkM8WvZksneXwi11biIU9UuHEyzvvHoEnNSxGeyPbKSQbrGi17oDGlqeb6yoLibOPXnNXbigJGiJc4tJVzngCrBz79fuoeN0IkZM9O7xh1e1OtpgVMaE7k5SZ4N9XzC2z85dbBTGJhVS0W1vWdeosEYdntpmHvhflLymuF6zL5rpIDE1AP1QikRDKecWF80xud5yT6c07phxVpAzYlCE4q1Iuj9GOHoc4STgzbhLgc21fQd3QI3g7DC6ukCYMT7mMrLBGNVjII5E1JA5543vaOlON4Wj8jftr1bEXo6eZ6nO9ystSWzSPgs4KggJQJGm5E4pwOzZCvk40QQqgnHlEP166QcarFiUFHagwcyifhG5C0RGNc9v1tjGRIXoZ6HiaFeeIpGM3EflQd28hCm2jyslRozXD00oDRkXwlsha7oYMHH0QNZkA1mIhkinnzbLk2c8LGzSIIowpsr4VRxE3d9CuiwcfPR9X8W9zbxmjBHK1b0vTXjmnRV6Ect91kmoAFQhjxddSuGel8KmLo1mam8SXLfzT406IFK9bzjOi3ISzbxnIvuMh6GVNcyZqzikvvO5IrRsf4YgkQKxTKXAAy8pgAPcdfKM93lAJpsTQS27YpVXVWwuAPWDQ1rxbakQU3VetsZo7Z7heRlRZDVBFzqA77WD5E9Ytn2fq53DXWGeXzOkQQ4lZxfzPfa1OGslislG2zeVxr3B9dWKKqq3v40gmr8wCOQmFPwMJ6uX3IbBwbLdvynL9GbtrM4mNo16UhnRQ7i5Qf7Zu0Oe92Z9Aw05DG2sMxuB9wDKexEJUStqcJss0pQ1D9SSLoOqF41HyDma1igV93Fad986EOCrBDH6r8CvlhwNseNglYyqyD0ki0pEKtTWYkRJoV9zopKVJIi6mtiBCHCLbieQioATaXyXrvqXaaNm7UWqNuzIRQIdaaU9yKxdGu0cZyxOLhz0uyYv1vyxNWhLjIwFZIdPvJFdHwPuMv2kbmpvvbx8Yv8CJHxmeXvAqAcqlKWI39TfYQRbRVpJNxuMqwukT6fdh05NiXPJIHA3L5DPJhJPvpdnYrhX1EYS3izoW7bgNT9Ta15ayM67UnxeUG75LidSHkz2TOg9UoPubKkpZtaayV5LJB22U7xEC698bmLBDwpdQhHsTR5Ri09wSas4iCHZm00vUmrGzqAQ1bodoaOamfQzcPuSx7TCHGHYL2g8B03XvjhfbCTpo4uj1GQB6cUNSzZtl1MmginD4s9pJH810JZK5widmZaVfCPp0KqCiXofxvNAFepqUNbVXrPQeoVjaPSp4qBjHf0QfQOfljySBaxZXbcsskcWQJg6EbmhlUpWNZzji"}',0);
INSERT INTO order_outbox VALUES(15,2,'2027-01-04T10:59:16.406197951+00:00','2027-01-04T10:59:16.406197951+00:00','01a2e05a-7d35-76c1-ae70-c9b5d3ead8fa',1,0,'stored.order.paid','order','blocked','blocked','Paid','{"#":"1799060354870-1398140224","stored.order.placed":"1:3952610367"}',NULL,NULL,NULL,NULL,NULL,'{"order":"blocked","note":""}',0);
INSERT INTO order_outbox VALUES(16,1,'2027-01-04T10:59:19.454692571+00:00','2027-01-04T10:59:19.454692571+00:00','01a2e05a-8914-762b-8acd-1690ac4f5b1b',1,0,'stored.order.placed','order','ahead','ahead','Placed','{"#":"1799060359453-2058679106"}',NULL,NULL,NULL,NULL,NULL,'{"order":"ahead","note":""}',0);
INSERT INTO order_outbox VALUES(17,1,'2027-01-04T10:59:21.283598579+00:00','2027-01-04T10:59:21.283598579+00:00','01a2e05a-903f-744a-ac86-7aa40a70f11c',1,0,'stored.order.placed','order','overtaken','overtaken','Placed','{"#":"1799060361281-1329982864"}',NULL,NULL,NULL,NULL,NULL,'{"order":"overtaken","note":""}',0);
INSERT INTO order_outbox VALUES(18,2,'2027-01-04T10:59:22.017463928+00:00','2026-01-02T03:04:05.678+00:00','00000000-0000-0000-0000-0000000000a2',1,0,'stored.order.paid','order','applied','applied','Paid','{"#":"1799060354632-1980929280","stored.order.placed":"1:264178378"}','till 3','00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01','shop=7','{"correlationId":"basket 9","region":"eu"}','{"tenantId":"t7"}','{"order":"applied","note":"café \u0000"}',0);
INSERT INTO order_outbox VALUES(19,1,'2027-01-04T10:59:22.032312474+00:00','2027-01-04T10:59:22.028785901+00:00','01a2e05a-932c-732a-90bb-fbd153ced3b1',1,0,'stored.order.placed','order','pending','pending','Placed','{"#":"1799060362031-4221747307"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-932c-732a-90bb-fbd153ced3b1\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-932c-732a-90bb-fbd2549a14b8\"}]"}',NULL,'{"order":"pending","note":""}',0);
INSERT INTO order_outbox VALUES(20,1,'2027-01-04T10:59:22.033767289+00:00','2027-01-04T10:59:22.028785901+00:00','01a2e05a-932c-732a-90bb-fbd2549a14b8',2,0,'stored.order.placed.v2','order','pending','pending','Placed','{"#":"1799060362031-4221747307"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.order.placed\",\"eventType\":\"Placed\",\"eventVersion\":1,\"rowId\":\"01a2e05a-932c-732a-90bb-fbd153ced3b1\"},{\"topic\":\"stored.order.placed.v2\",\"eventType\":\"Placed\",\"eventVersion\":2,\"rowId\":\"01a2e05a-932c-732a-90bb-fbd2549a14b8\"}]"}',NULL,'{"order":"pending","note":""}',0);
INSERT INTO order_outbox VALUES(21,2,'2027-01-04T10:59:22.035228936+00:00','2027-01-04T10:59:22.035228936+00:00','01a2e05a-9332-700b-806f-5fedf0d3c4f8',1,1,'stored.order.paid','order','erased','erased','Paid','{"#":"1799060354733-3817303745","stored.order.placed":"1:1559211358"}',NULL,NULL,NULL,NULL,NULL,'null',1);
CREATE TABLE IF NOT EXISTS "order_outbox_counters" (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;
INSERT INTO order_outbox_counters VALUES(1,'order','ahead','{"#":"1799060359453-2058679106","stored.order.placed":"1:2922699770"}','{"#":"1799060359453-2058679106"}');
INSERT INTO order_outbox_counters VALUES(2,'order','applied','{"#":"1799060354632-1980929280","stored.order.placed":"1:264178378","stored.order.paid":"2:162"}','{"#":"1799060354632-1980929280","stored.order.placed":"1:264178378"}');
INSERT INTO order_outbox_counters VALUES(2,'order','blocked','{"#":"1799060354870-1398140224","stored.order.placed":"1:3952610367","stored.order.paid":"2:17663956"}','{"#":"1799060354870-1398140224","stored.order.placed":"1:3952610367"}');
INSERT INTO order_outbox_counters VALUES(2,'order','dead','{"#":"1799060354670-847239487","stored.order.placed":"1:842112066","stored.order.paid":"2:407016472"}','{"#":"1799060354670-847239487","stored.order.placed":"1:842112066"}');
INSERT INTO order_outbox_counters VALUES(2,'order','erased','{"#":"1799060354733-3817303745","stored.order.placed":"1:1559211358","stored.order.paid":"2:3794537284"}','{"#":"1799060354733-3817303745","stored.order.placed":"1:1559211358"}');
INSERT INTO order_outbox_counters VALUES(1,'order','forked','{"#":"1799060354712-3915322036","stored.order.placed":"1:2845389178"}','{"#":"1799060354712-3915322036"}');
INSERT INTO order_outbox_counters VALUES(1,'order','overtaken','{"#":"1799060361281-1329982864","stored.order.placed":"1:929767336"}','{"#":"1799060361281-1329982864"}');
INSERT INTO order_outbox_counters VALUES(2,'order','parked','{"#":"1799060354650-2817092324","stored.order.placed":"1:4226338537","stored.order.paid":"2:3260922538"}','{"#":"1799060354650-2817092324","stored.order.placed":"1:4226338537"}');
INSERT INTO order_outbox_counters VALUES(1,'order','pending','{"#":"1799060362031-4221747307","stored.order.placed":"1:1375451920","stored.order.placed.v2":"1:1375451920"}','{"#":"1799060362031-4221747307"}');
INSERT INTO order_outbox_counters VALUES(1,'order','replayed','{"#":"1799060354758-2044927531","stored.order.placed":"1:4136981615"}','{"#":"1799060354758-2044927531"}');
INSERT INTO order_outbox_counters VALUES(1,'order','resent','{"#":"1799060354780-1777135017","stored.order.placed":"1:1553841359"}','{"#":"1799060354780-1777135017"}');
INSERT INTO order_outbox_counters VALUES(1,'order','retrying','{"#":"1799060354681-2698984994","stored.order.placed":"1:3572606684"}','{"#":"1799060354681-2698984994"}');
INSERT INTO order_outbox_counters VALUES(1,'order','twins','{"#":"1799060354825-4121511907","stored.order.placed":"1:4022760779","stored.order.placed.v2":"1:4022760779"}','{"#":"1799060354825-4121511907"}');
CREATE TABLE IF NOT EXISTS "order_outbox_relay" (
    term          INTEGER NOT NULL,
    holder        TEXT,
    expires_at    TEXT    NOT NULL,
    -- Of use only where there is a server that can fail over.
    server        TEXT,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  INTEGER,
    -- No published row may be deleted.
    keeps_history BOOLEAN NOT NULL DEFAULT false
, source TEXT, topic_prefix TEXT, wire_format TEXT, former_sources TEXT, lease_seconds INTEGER NOT NULL DEFAULT 60);
INSERT INTO order_outbox_relay VALUES(4,NULL,'2027-01-04T10:59:31.066+00:00','',9223372036854775807,0,'order','made.sqlite.','envelope',NULL,10);
CREATE TABLE IF NOT EXISTS "order_outbox_blocked" (
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    position       INTEGER NOT NULL,
    event_id       TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    topic          TEXT,
    error          TEXT    NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       INTEGER NOT NULL,
    blocked_at     TEXT    NOT NULL,
    -- The event has been let through for another try.
    trying         BOOLEAN NOT NULL DEFAULT false,
    retry_at       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);
INSERT INTO order_outbox_blocked VALUES('order','blocked',14,'01a2e05a-7732-77e3-a315-cca23e1d5724','Placed','stored.order.placed','MessageSizeTooLarge (Broker: Message size too large); raise the topic''s `max.message.bytes` and the relay''s `message.max.bytes`, or discard the event',3,'2027-01-04T10:59:16.104+00:00',0,'2027-01-04T10:59:24.666+00:00');
CREATE TABLE IF NOT EXISTS "order_outbox_cursor" (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    newest         INTEGER NOT NULL
);
INSERT INTO order_outbox_cursor VALUES(17,9223372036854775807,1799060359454692);
CREATE TABLE IF NOT EXISTS "order_outbox_checkpoints" (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    row_count      INTEGER NOT NULL,
    sent_at        TEXT    NOT NULL
);
INSERT INTO order_outbox_checkpoints VALUES(1,13,5,'2027-01-04T10:59:15.841+00:00');
INSERT INTO order_outbox_checkpoints VALUES(16,16,1,'2027-01-04T10:59:20.793+00:00');
CREATE TABLE IF NOT EXISTS "order_outbox_exceptions" (
    position       INTEGER PRIMARY KEY,
    sent_at        TEXT,
    held           BOOLEAN NOT NULL,
    counted        BOOLEAN NOT NULL,
    aggregate_type TEXT,
    aggregate_id   TEXT
);
INSERT INTO order_outbox_exceptions VALUES(2,'2027-01-04T10:59:16.008+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(3,'2027-01-04T10:59:16.158+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(4,'2027-01-04T10:59:16.158+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(5,'2027-01-04T10:59:16.158+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(6,'2027-01-04T10:59:16.158+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(7,NULL,0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(8,'2027-01-04T10:59:17.882+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(11,'2027-01-04T10:59:16.158+00:00',0,0,NULL,NULL);
INSERT INTO order_outbox_exceptions VALUES(14,NULL,1,0,'order','blocked');
INSERT INTO order_outbox_exceptions VALUES(15,NULL,1,0,'order','blocked');
CREATE TABLE IF NOT EXISTS "order_outbox_scheduled" (
    schedule_key   TEXT NOT NULL PRIMARY KEY,
    due_at         TEXT NOT NULL,
    created_at     TEXT NOT NULL,
    id             TEXT NOT NULL,
    aggregate_type TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    events         TEXT NOT NULL
);
INSERT INTO order_outbox_scheduled VALUES('due','2027-01-04T10:59:22.297526871+00:00','2027-01-04T10:59:22.298+00:00','01a2e05a-9439-76d0-b93d-4ab64d640723','order','due','[{"id":"01a2e05a-9439-76d0-b93d-4ab64d640723","id_given":false,"is_twin":false,"is_sequenced":true,"topic":"stored.order.placed","event_type":"Placed","event_version":1,"aggregate_type":"order","aggregate_id":"due","partition_key":"due","payload":"{\"order\":\"due\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":"{\"outbox-twins\":\"[{\\\"topic\\\":\\\"stored.order.placed\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":1,\\\"rowId\\\":\\\"01a2e05a-9439-76d0-b93d-4ab64d640723\\\"},{\\\"topic\\\":\\\"stored.order.placed.v2\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":2,\\\"rowId\\\":\\\"01a2e05a-9439-76d0-b93d-4ab7f89a6dc5\\\"}]\",\"region\":\"eu\"}","extra":null},{"id":"01a2e05a-9439-76d0-b93d-4ab7f89a6dc5","id_given":false,"is_twin":true,"is_sequenced":true,"topic":"stored.order.placed.v2","event_type":"Placed","event_version":2,"aggregate_type":"order","aggregate_id":"due","partition_key":"due","payload":"{\"order\":\"due\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":"{\"outbox-twins\":\"[{\\\"topic\\\":\\\"stored.order.placed\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":1,\\\"rowId\\\":\\\"01a2e05a-9439-76d0-b93d-4ab64d640723\\\"},{\\\"topic\\\":\\\"stored.order.placed.v2\\\",\\\"eventType\\\":\\\"Placed\\\",\\\"eventVersion\\\":2,\\\"rowId\\\":\\\"01a2e05a-9439-76d0-b93d-4ab7f89a6dc5\\\"}]\",\"region\":\"eu\"}","extra":null}]');
INSERT INTO order_outbox_scheduled VALUES('later','2126-12-11T10:59:22.300646513+00:00','2027-01-04T10:59:22.300+00:00','01a2e05a-943a-717c-a284-245c27f1c624','order','later','[{"id":"01a2e05a-943a-717c-a284-245c27f1c624","id_given":false,"is_twin":false,"is_sequenced":true,"topic":"stored.order.placed","event_type":"Placed","event_version":1,"aggregate_type":"order","aggregate_id":"later","partition_key":"later","payload":"{\"order\":\"later\",\"note\":\"\"}","occurred_at":null,"actor_id":null,"traceparent":null,"tracestate":null,"headers":null,"extra":null}]');
CREATE TABLE IF NOT EXISTS "ledger_outbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO ledger_outbox_migrations VALUES('history',1);
INSERT INTO ledger_outbox_migrations VALUES('outbox',3);
CREATE TABLE IF NOT EXISTS "ledger_outbox" (
    -- Without AUTOINCREMENT, a deleted row's position would be used again.
    position       INTEGER PRIMARY KEY AUTOINCREMENT,
    sequence       INTEGER,
    created_at     TEXT    NOT NULL,
    occurred_at    TEXT    NOT NULL,
    id             TEXT    NOT NULL UNIQUE,
    event_version  INTEGER NOT NULL,
    -- Waits behind a blocked aggregate.
    discarded      BOOLEAN NOT NULL DEFAULT false,
    topic          TEXT    NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    partition_key  TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    previous       TEXT,
    actor_id       TEXT,
    traceparent    TEXT,
    tracestate     TEXT,
    headers        TEXT,
    extra          TEXT,
    payload        TEXT    NOT NULL
, erased BOOLEAN NOT NULL DEFAULT false);
INSERT INTO ledger_outbox VALUES(1,1,'2027-01-04T10:59:22.589923430+00:00','2027-01-04T10:59:22.589923430+00:00','01a2e05a-954f-73cf-bfc0-f4a55f780c0e',1,0,'stored.account.credited','account','quiet','quiet','Credited','{"#":"1799060362583-3235109397"}',NULL,NULL,NULL,NULL,NULL,'{"account":"quiet","cents":1}',0);
INSERT INTO ledger_outbox VALUES(2,2,'2027-01-04T10:59:22.612809458+00:00','2027-01-04T10:59:22.596295192+00:00','01a2e05a-9564-7491-a487-2b02d186abfe',1,0,'stored.account.credited','account','quiet','quiet','Credited','{"#":"1799060362583-3235109397","stored.account.credited":"1:1951755070"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2e05a-9564-7491-a487-2b02d186abfe\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2e05a-9564-7491-a487-2b03c6516e3d\"}]"}',NULL,'{"account":"quiet","cents":2}',0);
INSERT INTO ledger_outbox VALUES(3,2,'2027-01-04T10:59:22.620746501+00:00','2027-01-04T10:59:22.596295192+00:00','01a2e05a-9564-7491-a487-2b03c6516e3d',2,0,'stored.account.credited.v2','account','quiet','quiet','Credited','{"#":"1799060362583-3235109397","stored.account.credited":"1:1951755070"}',NULL,NULL,NULL,'{"outbox-twins":"[{\"topic\":\"stored.account.credited\",\"eventType\":\"Credited\",\"eventVersion\":1,\"rowId\":\"01a2e05a-9564-7491-a487-2b02d186abfe\"},{\"topic\":\"stored.account.credited.v2\",\"eventType\":\"Credited\",\"eventVersion\":2,\"rowId\":\"01a2e05a-9564-7491-a487-2b03c6516e3d\"}]"}',NULL,'{"account":"quiet","cents":2,"currency":"EUR"}',0);
INSERT INTO ledger_outbox VALUES(4,3,'2027-01-04T10:59:23.726572786+00:00','2027-01-04T10:59:23.726572786+00:00','01a2e05a-99cd-74be-ab59-04ce0b51868e',1,0,'stored.account.credited','account','quiet','quiet','Credited','{"#":"1799060362583-3235109397","stored.account.credited":"2:3787920439","stored.account.credited.v2":"2:3787920439"}',NULL,NULL,NULL,NULL,NULL,'{"account":"quiet","cents":3}',0);
CREATE TABLE IF NOT EXISTS "ledger_outbox_counters" (
    sequence       INTEGER NOT NULL,
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    -- The last sequence on each topic. Apart from `sequence`, which an operator may jump ahead.
    latest         TEXT    NOT NULL,
    -- `latest` as it was before the last event, since RETURNING cannot give old values.
    previous       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
) WITHOUT ROWID;
INSERT INTO ledger_outbox_counters VALUES(3,'account','quiet','{"#":"1799060362583-3235109397","stored.account.credited":"3:946280100","stored.account.credited.v2":"2:3787920439"}','{"#":"1799060362583-3235109397","stored.account.credited":"2:3787920439","stored.account.credited.v2":"2:3787920439"}');
CREATE TABLE IF NOT EXISTS "ledger_outbox_relay" (
    term          INTEGER NOT NULL,
    holder        TEXT,
    expires_at    TEXT    NOT NULL,
    -- Of use only where there is a server that can fail over.
    server        TEXT,
    -- The last retention that a relay was given, so that one with none deletes no sooner.
    keep_seconds  INTEGER,
    -- No published row may be deleted.
    keeps_history BOOLEAN NOT NULL DEFAULT false
, source TEXT, topic_prefix TEXT, wire_format TEXT, former_sources TEXT, lease_seconds INTEGER NOT NULL DEFAULT 60);
INSERT INTO ledger_outbox_relay VALUES(2,NULL,'2027-01-04T10:59:33.629+00:00','',NULL,1,'eu.ledger','made.sqlite.','envelope','[{"source":"ledger","until_ms":1799060363999}]',10);
CREATE TABLE IF NOT EXISTS "ledger_outbox_blocked" (
    aggregate_type TEXT    NOT NULL,
    aggregate_id   TEXT    NOT NULL,
    position       INTEGER NOT NULL,
    event_id       TEXT    NOT NULL,
    event_type     TEXT    NOT NULL,
    topic          TEXT,
    error          TEXT    NOT NULL,
    -- How often the broker refused this event when it was sent alone.
    attempts       INTEGER NOT NULL,
    blocked_at     TEXT    NOT NULL,
    -- The event has been let through for another try.
    trying         BOOLEAN NOT NULL DEFAULT false,
    retry_at       TEXT    NOT NULL,
    PRIMARY KEY (aggregate_type, aggregate_id)
);
CREATE TABLE IF NOT EXISTS "ledger_outbox_cursor" (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    newest         INTEGER NOT NULL
);
INSERT INTO ledger_outbox_cursor VALUES(4,9223372036854775807,1799060362620746);
CREATE TABLE IF NOT EXISTS "ledger_outbox_checkpoints" (
    first_position INTEGER NOT NULL,
    last_position  INTEGER PRIMARY KEY,
    row_count      INTEGER NOT NULL,
    sent_at        TEXT    NOT NULL
);
INSERT INTO ledger_outbox_checkpoints VALUES(1,3,3,'2027-01-04T10:59:23.502+00:00');
CREATE TABLE IF NOT EXISTS "ledger_outbox_exceptions" (
    position       INTEGER PRIMARY KEY,
    sent_at        TEXT,
    held           BOOLEAN NOT NULL,
    counted        BOOLEAN NOT NULL,
    aggregate_type TEXT,
    aggregate_id   TEXT
);
CREATE TABLE IF NOT EXISTS "ledger_outbox_scheduled" (
    schedule_key   TEXT NOT NULL PRIMARY KEY,
    due_at         TEXT NOT NULL,
    created_at     TEXT NOT NULL,
    id             TEXT NOT NULL,
    aggregate_type TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    events         TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS "billing_inbox_migrations" (
    component text NOT NULL, version integer NOT NULL, PRIMARY KEY (component, version)
);
INSERT INTO billing_inbox_migrations VALUES('inbox',3);
CREATE TABLE IF NOT EXISTS "billing_inbox" (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    stream           TEXT    NOT NULL,
    position         INTEGER NOT NULL,
    state            TEXT    NOT NULL,
    aside            BOOLEAN NOT NULL,
    attempts         INTEGER NOT NULL,
    reason           TEXT,
    retry_at         TEXT,
    failed_at        TEXT,
    early_turn       INTEGER NOT NULL,
    excuse           TEXT,
    unclaimed_at     TEXT,
    letter_at        TEXT,
    received_at      TEXT    NOT NULL,
    topic            TEXT    NOT NULL,
    event_id         TEXT    NOT NULL,
    event_type       TEXT,
    aggregate_id     TEXT,
    sequence         INTEGER,
    previous         TEXT,
    occurred_ms      INTEGER,
    record_partition INTEGER NOT NULL,
    record_offset    INTEGER NOT NULL,
    record_key       BLOB,
    record_value     BLOB,
    record_headers   TEXT    NOT NULL
, source TEXT NOT NULL DEFAULT '#sha256:any', waits_for TEXT);
INSERT INTO billing_inbox VALUES(1,'key:unhandled',0,'late',1,0,'no handler takes "Amended"; add one or an alias, or if it is unwanted call `Inbox::ignore_type`',NULL,NULL,0,NULL,NULL,NULL,'2027-01-04T10:59:28.617947533+00:00','stored.order.viewed','unhandled','Amended','unhandled',NULL,NULL,NULL,0,1,X'756e68616e646c6564',X'7b226f72646572223a22756e68616e646c6564227d','[["ce_id","unhandled"],["ce_source","/eu"],["ce_specversion","1.0"],["ce_subject","unhandled"],["ce_type","Amended"]]','/eu',NULL);
INSERT INTO billing_inbox VALUES(2,'order/order/dead',1,'dead',0,1,'unknown customer',NULL,'2027-01-04T10:59:28.948606635+00:00',0,NULL,NULL,NULL,'2027-01-04T10:59:28.550617046+00:00','stored.order.placed','01a2e05a-766e-775b-8f2a-5884cad753c7','Placed','dead',1,'{}',1799060354674,0,1,X'64656164',X'7b226576656e744964223a2230316132653035612d373636652d373735622d386632612d353838346361643735336337222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31342e3637345a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d','[["eventId","01a2e05a-766e-775b-8f2a-5884cad753c7"],["eventType","Placed"],["outbox-lineage","842112066;1799060354670-847239487;1799060354674;;"]]','#sha256:any',NULL);
INSERT INTO billing_inbox VALUES(3,'order/order/dead',2,'parked',0,0,NULL,NULL,NULL,0,NULL,NULL,NULL,'2027-01-04T10:59:28.617743221+00:00','stored.order.paid','01a2e05a-76f8-7603-a6df-ed0cc9c7ef4d','Paid','dead',2,'{"stored.order.placed":1}',1799060354814,0,1,X'64656164',X'7b226576656e744964223a2230316132653035612d373666382d373630332d613664662d656430636339633765663464222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31342e3831345a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a2264656164222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a2264656164222c226e6f7465223a22227d7d','[["eventId","01a2e05a-76f8-7603-a6df-ed0cc9c7ef4d"],["eventType","Paid"],["outbox-lineage","407016472;1799060354670-847239487;1799060354814;1:842112066;"]]','#sha256:any',NULL);
INSERT INTO billing_inbox VALUES(4,'order/order/retrying',1,'retrying',0,1,'not yet','2126-12-11T10:59:29.301304568+00:00','2027-01-04T10:59:29.301304568+00:00',0,NULL,NULL,NULL,'2027-01-04T10:59:28.550684743+00:00','stored.order.placed','01a2e05a-7678-76ea-a713-54e904386485','Placed','retrying',1,'{}',1799060354683,0,2,X'7265747279696e67',X'7b226576656e744964223a2230316132653035612d373637382d373665612d613731332d353465393034333836343835222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31342e3638335a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227265747279696e67222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a227265747279696e67222c226e6f7465223a22227d7d','[["eventId","01a2e05a-7678-76ea-a713-54e904386485"],["eventType","Placed"],["outbox-lineage","3572606684;1799060354681-2698984994;1799060354683;;"]]','#sha256:any',NULL);
INSERT INTO billing_inbox VALUES(5,'history:1799060358520-575062875/order/order/forked',1,'late',0,0,'another aggregate has this source, type and id; if two outboxes share the source, give one its own with `outbox configure --source`, and otherwise the producer''s database was restored. Its aggregate waits until this is retried or skipped',NULL,NULL,0,'operator',NULL,NULL,'2027-01-04T10:59:28.553852305+00:00','stored.order.placed','01a2e05a-8577-75e6-ac7c-34200a1939d9','Placed','forked',1,'{}',1799060358522,0,9,X'666f726b6564',X'7b226576656e744964223a2230316132653035612d383537372d373565362d616337632d333432303061313933396439222c226576656e7454797065223a22506c61636564222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31382e3532325a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a22666f726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a312c2270726576696f7573223a7b7d2c227061796c6f6164223a7b226f72646572223a22666f726b6564222c226e6f7465223a22227d7d','[["eventId","01a2e05a-8577-75e6-ac7c-34200a1939d9"],["eventType","Placed"],["outbox-lineage","581998661;1799060358520-575062875;1799060358522;;"]]','#sha256:any',NULL);
INSERT INTO billing_inbox VALUES(7,'order/order/parked',2,'parked',0,0,'waits for sequence 1 on stored.order.placed, with nothing handled yet',NULL,NULL,0,NULL,NULL,NULL,'2027-01-04T10:59:28.550038052+00:00','stored.order.paid','01a2e05a-76e8-777b-8b9e-ddef3e89f064','Paid','parked',2,'{"stored.order.placed":1}',1799060354799,0,0,X'7061726b6564',X'7b226576656e744964223a2230316132653035612d373665382d373737622d386239652d646465663365383966303634222c226576656e7454797065223a2250616964222c226576656e7456657273696f6e223a312c226f636375727265644174223a22323032372d30312d30345431303a35393a31342e3739395a222c22736f75726365223a226f72646572222c2261676772656761746554797065223a226f72646572222c226167677265676174654964223a227061726b6564222c2274726163654964223a6e756c6c2c226163746f724964223a6e756c6c2c2273657175656e6365223a322c2270726576696f7573223a7b2273746f7265642e6f726465722e706c61636564223a317d2c227061796c6f6164223a7b226f72646572223a227061726b6564222c226e6f7465223a22227d7d','[["eventId","01a2e05a-76e8-777b-8b9e-ddef3e89f064"],["eventType","Paid"],["outbox-lineage","3260922538;1799060354650-2817092324;1799060354799;1:4226338537;"]]','#sha256:any','predecessor');
CREATE TABLE IF NOT EXISTS "billing_inbox_cursors" (
    stream   TEXT    PRIMARY KEY,
    progress TEXT    NOT NULL DEFAULT '{}',
    wake_at  TEXT
, holds BOOLEAN NOT NULL DEFAULT true, version INTEGER NOT NULL DEFAULT 0, previous_version INTEGER) WITHOUT ROWID;
INSERT INTO billing_inbox_cursors VALUES('history:1799060358520-575062875/order/order/forked','{}',NULL,1,6104760379615574377,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/ahead','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-8914-762b-8acd-1690ac4f5b1b","time":1799060359454}},"history":"1799060359453-2058679106","written":1799060359454}',NULL,0,1217164483235417504,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/applied','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-763c-75e2-b658-d44fce794b3d","time":1799060354635}},"history":"1799060354632-1980929280","written":1799060354635}',NULL,0,1355933170824464869,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/dead','{}',NULL,1,6104760379615574377,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/erased','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-76a8-73ad-b28a-8a1f996fb4b6","time":1799060354735}},"history":"1799060354733-3817303745","written":1799060354735}',NULL,0,2207419748522322306,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/forked','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-7695-7234-a3e0-25cd7d4e86d9","time":1799060354716}},"history":"1799060354712-3915322036","written":1799060354716}',NULL,0,6804507689963103317,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/parked','{}','2027-01-04T11:04:28.550038052+00:00',1,6104760379615574377,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/replayed','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-76bc-7516-ba94-f8173b1f3934","time":1799060354765}},"history":"1799060354758-2044927531","written":1799060354765}',NULL,0,4630409783727351869,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/resent','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-76d9-73ef-8a47-dae8a1a1f592","time":1799060354786}},"history":"1799060354780-1777135017","written":1799060354786}',NULL,0,6629410575636062392,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/retrying','{}','2126-12-11T10:59:29.301304568+00:00',1,6104760379615574377,NULL);
INSERT INTO billing_inbox_cursors VALUES('order/order/twins','{"topics":{"stored.order.placed":{"sequence":1,"id":"01a2e05a-7706-7784-81fc-52ba189eb02f","time":1799060354822},"stored.order.placed.v2":{"sequence":1,"id":"01a2e05a-7706-7784-81fc-52ba189eb02f","time":1799060354822}},"history":"1799060354825-4121511907","written":1799060354838}',NULL,0,1991949039081107955,NULL);
CREATE TABLE IF NOT EXISTS "billing_inbox_skips" (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    skipped_at TEXT    NOT NULL,
    gap        BOOLEAN NOT NULL,
    decided_by TEXT    NOT NULL,
    stream     TEXT    NOT NULL,
    topic      TEXT    NOT NULL,
    event_id   TEXT    NOT NULL,
    sequence   INTEGER,
    detail     TEXT    NOT NULL
);
INSERT INTO billing_inbox_skips VALUES(1,'2027-01-04T10:59:33.638+00:00',0,'operator','order/order/erased','stored.order.placed','01a2e05a-76a8-73ad-b28a-8a1f996fb4b6',1,'erased');
CREATE TABLE IF NOT EXISTS "billing_inbox_joined" (
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    joined_at TEXT    NOT NULL
);
CREATE TABLE IF NOT EXISTS "billing_inbox_offsets" (
    consumer_group TEXT        NOT NULL,
    topic          TEXT        NOT NULL,
    partition_id   INTEGER     NOT NULL,
    next_offset    INTEGER     NOT NULL,
    first_offset   INTEGER     NOT NULL,
    generation     INTEGER     NOT NULL,
    sought         BOOLEAN     NOT NULL,
    fingerprints   TEXT        NOT NULL,
    stored_at      TEXT        NOT NULL,
    PRIMARY KEY (consumer_group, topic, partition_id)
);
INSERT INTO billing_inbox_offsets VALUES('stored-3-sqlite','stored.order.paid',0,2,0,0,0,'{"verified":{"offset":1,"timestamp_ms":1767225613000,"hash":2442336835},"latest":{"offset":1,"timestamp_ms":1767225613000,"hash":2442336835},"topic_id":1332890063}','2027-01-04T10:59:34.215119658+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-3-sqlite','stored.order.placed',0,11,0,0,0,'{"verified":{"offset":10,"timestamp_ms":1767225610000,"hash":857189103},"latest":{"offset":10,"timestamp_ms":1767225610000,"hash":857189103},"topic_id":16575834}','2027-01-04T10:59:34.215119658+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-3-sqlite','stored.order.placed.v2',0,1,0,0,0,'{"verified":{"offset":0,"timestamp_ms":1767225611000,"hash":1489774584},"latest":{"offset":0,"timestamp_ms":1767225611000,"hash":1489774584},"topic_id":4274101361}','2027-01-04T10:59:34.215119658+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-3-sqlite','stored.order.viewed',0,4,0,0,0,'{"verified":{"offset":2,"timestamp_ms":1767225616000,"hash":3723639755},"latest":{"offset":3,"timestamp_ms":1767225617000,"hash":3378510021},"topic_id":2922111679}','2027-01-04T10:59:35.548347529+00:00');
INSERT INTO billing_inbox_offsets VALUES('stored-3-sqlite','stored.order.viewed.v2',0,0,0,0,0,'{"verified":null,"latest":null,"topic_id":2218108779}','2027-01-04T10:59:34.215119658+00:00');
CREATE TABLE IF NOT EXISTS "billing_inbox_workers" (
    instance TEXT        NOT NULL,
    worker   INTEGER     NOT NULL,
    counter  INTEGER     NOT NULL DEFAULT 0,
    running  TEXT,
    alive_at TEXT        NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
    PRIMARY KEY (instance, worker)
);
CREATE TABLE IF NOT EXISTS "billing_inbox_unread" (
    topic        TEXT        NOT NULL,
    partition_id INTEGER     NOT NULL,
    cause        TEXT        NOT NULL,
    first_offset INTEGER     NOT NULL,
    end_offset   INTEGER     NOT NULL,
    noticed_at   TEXT        NOT NULL,
    PRIMARY KEY (topic, partition_id, cause, first_offset)
);
CREATE TABLE IF NOT EXISTS "billing_inbox_types" (
    topic              TEXT    NOT NULL,
    event_type         TEXT    NOT NULL,
    topic_has_handlers BOOLEAN NOT NULL,
    handled            BOOLEAN NOT NULL,
    unhandled          INTEGER NOT NULL,
    acknowledged       BOOLEAN NOT NULL DEFAULT false,
    PRIMARY KEY (topic, event_type)
);
INSERT INTO billing_inbox_types VALUES('stored.order.placed','Placed',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.placed.v2','Placed',1,1,0,0);
INSERT INTO billing_inbox_types VALUES('stored.order.viewed','Viewed',1,1,0,0);
CREATE TABLE IF NOT EXISTS "billing_inbox_seen" (
    topic    TEXT NOT NULL,
    event_id TEXT NOT NULL,
    seen_at  TEXT NOT NULL,
    source   TEXT NOT NULL,
    key_digest INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (event_id, topic, source, key_digest)
) WITHOUT ROWID;
INSERT INTO billing_inbox_seen VALUES('stored.order.viewed','seen','2027-01-04T10:59:35.331833101+00:00','/eu',0);
CREATE TABLE IF NOT EXISTS "billing_inbox_outages" (
    handler_key TEXT NOT NULL PRIMARY KEY,
    verdict     TEXT NOT NULL
);
INSERT INTO billing_inbox_outages VALUES('stored.order.placed/Placed/1','{"first_attempts":[["2027-01-04T10:59:28.586802720Z",null],["2027-01-04T10:59:29.301304568Z",1525461964],["2027-01-04T10:59:29.303706476Z",null],["2027-01-04T10:59:29.303706476Z",null],["2027-01-04T10:59:29.303706476Z",null],["2027-01-04T10:59:29.731179818Z",null]],"outage":null,"expired":false}');
CREATE TABLE IF NOT EXISTS "billing_inbox_ids" (
    id_digest     BIGINT NOT NULL,
    source_digest INTEGER NOT NULL,
    key_digest    INTEGER NOT NULL,
    PRIMARY KEY (id_digest, source_digest, key_digest)
) WITHOUT ROWID;
INSERT INTO billing_inbox_ids VALUES(-8212533968805101482,908963085,0);
INSERT INTO billing_inbox_ids VALUES(-2342137944479927357,908963085,0);
INSERT INTO billing_inbox_ids VALUES(-1620964368240184150,550153933,0);
CREATE TABLE IF NOT EXISTS "billing_inbox_consumer" (
    id         TEXT NOT NULL PRIMARY KEY,
    rebuilt_at TEXT
) WITHOUT ROWID;
INSERT INTO billing_inbox_consumer VALUES('f3d2c1c7a0c3',NULL);
CREATE TABLE IF NOT EXISTS "billing_inbox_topics" (
    consumer_group TEXT NOT NULL,
    topic          TEXT NOT NULL,
    partitions     INTEGER NOT NULL,
    forgot_at      TEXT,
    PRIMARY KEY (consumer_group, topic)
) WITHOUT ROWID;
INSERT INTO billing_inbox_topics VALUES('stored-3-sqlite','stored.order.paid',1,NULL);
INSERT INTO billing_inbox_topics VALUES('stored-3-sqlite','stored.order.placed',1,NULL);
INSERT INTO billing_inbox_topics VALUES('stored-3-sqlite','stored.order.placed.v2',1,NULL);
INSERT INTO billing_inbox_topics VALUES('stored-3-sqlite','stored.order.viewed',1,NULL);
INSERT INTO billing_inbox_topics VALUES('stored-3-sqlite','stored.order.viewed.v2',1,NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('order_outbox',21);
INSERT INTO sqlite_sequence VALUES('ledger_outbox',4);
INSERT INTO sqlite_sequence VALUES('billing_inbox',7);
INSERT INTO sqlite_sequence VALUES('billing_inbox_skips',1);
CREATE INDEX "order_outbox_blocked_due" ON "order_outbox_blocked" (retry_at);
CREATE INDEX "order_outbox_by_time" ON "order_outbox_checkpoints" (sent_at);
CREATE INDEX "order_outbox_by_state" ON "order_outbox_exceptions" (sent_at, held, position);
CREATE INDEX "order_outbox_waiting" ON "order_outbox_exceptions" (aggregate_id, aggregate_type) WHERE held;
CREATE INDEX "order_outbox_unsequenced" ON "order_outbox" (aggregate_type, aggregate_id) WHERE sequence IS NULL;
CREATE INDEX "order_outbox_due" ON "order_outbox_scheduled" (due_at, schedule_key);
CREATE INDEX "order_outbox_due_for" ON "order_outbox_scheduled" (aggregate_id, aggregate_type);
CREATE VIEW "order_outbox_events" AS
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, NULL AS published_at
FROM "order_outbox_cursor" c CROSS JOIN "order_outbox" e ON e.position BETWEEN c.first_position AND c.last_position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, x.sent_at
FROM "order_outbox_exceptions" x JOIN "order_outbox" e ON e.position = x.position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, s.sent_at
FROM "order_outbox_checkpoints" s CROSS JOIN "order_outbox" e ON e.position BETWEEN s.first_position AND s.last_position
    AND s.last_position BETWEEN e.position AND e.position + 1023
WHERE NOT EXISTS (SELECT 1 FROM "order_outbox_exceptions" x WHERE x.position = e.position)
    AND NOT EXISTS (SELECT 1 FROM "order_outbox_cursor" c WHERE e.position BETWEEN c.first_position AND c.last_position);
CREATE INDEX "ledger_outbox_blocked_due" ON "ledger_outbox_blocked" (retry_at);
CREATE INDEX "ledger_outbox_history" ON "ledger_outbox" (aggregate_type, aggregate_id, sequence) WHERE sequence IS NOT NULL;
CREATE INDEX "ledger_outbox_by_time" ON "ledger_outbox_checkpoints" (sent_at);
CREATE INDEX "ledger_outbox_by_state" ON "ledger_outbox_exceptions" (sent_at, held, position);
CREATE INDEX "ledger_outbox_waiting" ON "ledger_outbox_exceptions" (aggregate_id, aggregate_type) WHERE held;
CREATE INDEX "ledger_outbox_unsequenced" ON "ledger_outbox" (aggregate_type, aggregate_id) WHERE sequence IS NULL;
CREATE INDEX "ledger_outbox_due" ON "ledger_outbox_scheduled" (due_at, schedule_key);
CREATE INDEX "ledger_outbox_due_for" ON "ledger_outbox_scheduled" (aggregate_id, aggregate_type);
CREATE VIEW "ledger_outbox_events" AS
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, NULL AS published_at
FROM "ledger_outbox_cursor" c CROSS JOIN "ledger_outbox" e ON e.position BETWEEN c.first_position AND c.last_position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, x.sent_at
FROM "ledger_outbox_exceptions" x JOIN "ledger_outbox" e ON e.position = x.position
UNION ALL
SELECT e.position, e.id, e.topic, e.aggregate_type, e.aggregate_id, e.sequence, e.event_type, e.event_version,
    e.payload, e.partition_key, e.created_at, s.sent_at
FROM "ledger_outbox_checkpoints" s CROSS JOIN "ledger_outbox" e ON e.position BETWEEN s.first_position AND s.last_position
    AND s.last_position BETWEEN e.position AND e.position + 1023
WHERE NOT EXISTS (SELECT 1 FROM "ledger_outbox_exceptions" x WHERE x.position = e.position)
    AND NOT EXISTS (SELECT 1 FROM "ledger_outbox_cursor" c WHERE e.position BETWEEN c.first_position AND c.last_position);
CREATE INDEX "billing_inbox_line" ON "billing_inbox" (stream, position, id) WHERE NOT (aside AND state IN ('dead', 'late'));
CREATE INDEX "billing_inbox_letters" ON "billing_inbox" (letter_at) WHERE letter_at IS NOT NULL;
CREATE INDEX "billing_inbox_due" ON "billing_inbox_cursors" (wake_at) WHERE wake_at IS NOT NULL;
CREATE UNIQUE INDEX "billing_inbox_event" ON "billing_inbox" (event_id, topic, stream, coalesce(sequence, -1), source);
CREATE INDEX "billing_inbox_seen_at" ON "billing_inbox_seen" (seen_at);
CREATE INDEX "billing_inbox_unskipped" ON "billing_inbox" (stream, position, id)
    WHERE state <> 'skipped' AND NOT (aside AND state IN ('dead', 'late'));
COMMIT;
