{{ config(materialized='table') }}

select c.country, sum(o.amount) as total
from {{ ref('paid_orders') }} as o
join {{ ref('customers') }} as c on c.id = o.customer_id
group by c.country
