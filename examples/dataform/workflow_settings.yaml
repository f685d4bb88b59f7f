dataformCoreVersion: 3.0.62
defaultProject: shop-analytics
defaultLocation: EU
defaultDataset: marts
defaultAssertionDataset: checks
vars:
  lateDays: '3'
